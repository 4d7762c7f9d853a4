"""Summaries of constructed videos: python -m benchmarks.summaries DATA WORK

Run nothing else meanwhile.
"""

import itertools
import shutil
import sys
import time
import tracemalloc
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.captioned import CONCEPTS, SHOWN_FROM_CAPTIONS, Scene, read_scenes
from benchmarks.fitting.searches import probes_of, vectors_of
from benchmarks.scale.store import add_video
from benchmarks.scenes import SCENE_SECONDS, SENTENCES, pixel_error, write_reel
from gtpsearch.gtp.head.selection import pickable_clips
from gtpsearch.gtp.summary.concepts import SHOWS, relevances, scenario_of
from gtpsearch.gtp.summary.picks import summary_clips
from gtpsearch.gtp.summary.queries import draw_queries
from gtpsearch.indexer import index
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.integrations.reports.display import findings
from gtpsearch.query import Searcher

HOURS = 5
HOUR_CLIPS = 1800
PICKS = 36
LEFT_OUT = 10


def reel(data: Path, work: Path) -> None:
    index(path := write_reel(data, work), store=work / "reel-store")
    with Searcher(work / "reel-store") as searcher:
        for query in ("dog, coffee", "parrot, bottles", "submarine, volcano"):
            summary = searcher.summarize(path, query, length="18s")
            seconds = dict.fromkeys(SENTENCES, 0.0)
            for clip in summary.clips:
                seconds[list(SENTENCES)[int(clip.start // SCENE_SECONDS)]] += clip.end - clip.start
            errors = [
                pixel_error(summary, searcher.render_summary(summary, from_source=from_source))
                for from_source in (False, True)
            ]
            print(f"{query}: {seconds}\n  {findings(summary)} Pixel errors: {np.round(errors, 1)}")


def hours(scenes: list[Scene]) -> None:
    vectors, random = vectors_of(CONCEPTS), np.random.default_rng(0)
    rows, told = defaultdict(list), defaultdict(list)
    for _ in range(HOURS):
        absent = random.choice(len(CONCEPTS), LEFT_OUT, False)
        pool = [scenes[n] for n in random.permutation(len(scenes))]
        pool = [scene for scene in pool if not scene.mentions[absent].any()]
        scene_of = np.repeat(np.arange(len(pool)), [len(s.features) for s in pool])[:HOUR_CLIPS]
        assert len(scene_of) == HOUR_CLIPS
        features = np.concatenate([scene.features for scene in pool])[:HOUR_CLIPS]
        pickable = pickable_clips(np.concatenate([s.contrasts for s in pool])[:HOUR_CLIPS], 3600)
        tags = np.stack([scene.mentions for scene in pool])[scene_of] >= SHOWN_FROM_CAPTIONS
        for scenario, pairs in draw_queries(tags, 5, random).items():
            for pair in map(list, pairs):
                relevance = relevances(features, probes_of([CONCEPTS[n] for n in pair]), pickable)
                methods = (
                    summary_clips(features, pickable, relevance, PICKS),
                    (np.arange(PICKS) * 2 + 1) * HOUR_CLIPS // (2 * PICKS),
                    np.argsort(-(features @ vectors[pair].T).max(1))[:PICKS],
                )
                shows = tags[:, pair].max(1)
                rows[scenario].append(
                    [shows[picks].mean() for picks in methods]
                    + [len(set(scene_of[picks])) for picks in methods]
                    + [scenario_of(relevance >= SHOWS) == scenario]
                )
                for there, found in zip(
                    tags[:, pair].sum(0) >= 5, relevance.max(1) > 0, strict=True
                ):
                    told["present" if there else "absent"].append(found)
    print("Share that shows a concept, then distinct scenes: summary, uniform, top by cosine")
    for scenario, its_rows in rows.items():
        *means, named = np.mean(its_rows, axis=0)
        print(f"{scenario} ({len(its_rows)}): {np.round(means, 3).tolist()}; named {named:.0%}")
    print({f"{kind} called found": f"{np.mean(found):.0%}" for kind, found in told.items()})


def growth(scenes: list[Scene], work: Path) -> None:
    folder = work / "long-store"
    shutil.rmtree(folder, ignore_errors=True)
    rows = np.concatenate([scene.features for scene in scenes])
    lengths = (1, 4, 16)
    with open_writer(folder) as writer:
        (empty := folder / "no-proxy").touch()
        for count in lengths:
            features = np.array(list(itertools.islice(itertools.cycle(rows), count * HOUR_CLIPS)))
            add_video(writer, f"{count}.mp4", features, features[:, :65], empty)
    with Searcher(folder) as searcher:
        searcher.summarize(folder / "1.mp4", "dog, car")
        for count in lengths:
            started = time.perf_counter()
            searcher.summarize(folder / f"{count}.mp4", "dog, car")
            seconds = time.perf_counter() - started
            tracemalloc.start()
            searcher.summarize(folder / f"{count}.mp4", "dog, car")
            print(f"{count} h: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()


def main(data: Path, work: Path) -> None:
    reel(data, work)
    scenes = read_scenes(data)
    hours(scenes)
    growth(scenes, work)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
