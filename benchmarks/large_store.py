"""A store of any size, from the real features of MSR-VTT and ActivityNet, perturbed."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.large_footage import repeat
from gtpsearch.gtp.files import cache_folder, fingerprint
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.passes import passes
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.outputs import (
    CONTRASTS_FILE,
    ENCODINGS_FILE,
    FEATURES_FILE,
    PROXY_VIDEO_FILE,
    SHOT_FEATURES_FILE,
    SHOTS_FILE,
    Output,
)
from gtpsearch.indexer.scheduling.plan import record_of
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import StoreWriter, open_writer

LENGTHS = (8, 90, 1800)  # Each gets a third of the clips: 16 s, 3 minutes and an hour.
NOISE = 0.5
SHOT_CLIPS = 3

_RECORDS = list(map(record_of, passes(SHIPPED_HEAD, Decoding(), None)[0].analyses))


def real_features(data: Path) -> NDArray[np.float32]:
    index([data / "msrvtt/videos", data / "activitynet/videos"], store=cache_folder() / "labelled")
    with Store(cache_folder() / "labelled") as store:
        return np.concatenate(
            [read_clips(store, video).features for video in store.videos().values()], dtype="f4"
        )


def add_video(
    writer: StoreWriter, name: str, features: Halves, encodings: Halves, proxy_video: Path
) -> None:
    (folder := writer.staging).mkdir(parents=True, exist_ok=True)
    os.link(proxy_video, folder / PROXY_VIDEO_FILE)
    features.tofile(folder / FEATURES_FILE)
    encodings.tofile(folder / ENCODINGS_FILE)
    (folder / CONTRASTS_FILE).write_text("50\n" * len(features))
    (folder / SHOT_FEATURES_FILE).touch()
    (folder / SHOTS_FILE).write_text("".join(_shots(len(features))))
    facts = {"duration_seconds": CLIP_SECONDS * len(features), "width": 1280, "height": 720}
    outputs = (
        Output(facts | {"fps": 30}, files=[FEATURES_FILE, CONTRASTS_FILE, PROXY_VIDEO_FILE]),
        Output(files=[SHOTS_FILE]),
        Output(files=[ENCODINGS_FILE]),
        Output({"has_sound": False}),
    )
    video_id = uuid.uuid5(uuid.NAMESPACE_URL, name).hex[:20]
    source = SourceFile(writer.store.folder / name, 1, 1, "", "")
    writer.save(video_id, dict(zip(_RECORDS, outputs, strict=True)), folder, [source])


def _shots(clips: int) -> Iterator[str]:
    for clip in range(0, clips, SHOT_CLIPS):
        count = min(SHOT_CLIPS, clips - clip)
        times = {"start": CLIP_SECONDS * clip, "end": CLIP_SECONDS * (clip + count)}
        row = {**times, "clip": clip, "clips": count, "seconds": None, "contrast": None}
        yield json.dumps(row) + "\n"


def write_large_store(folder: Path, data: Path, clips: int) -> None:
    """A video is a run of real clips. Noise is added that varies as real footage does.

    Half of it is shared by the video and half is each clip's own. Videos of one length share one
    real proxy, and each clip has the encoding of the clip that it was made from.
    """
    real, random = real_features(data), np.random.default_rng(0)
    encodings = open_head(SHIPPED_HEAD, "cpu").encode_video(real.astype(np.float16))
    centred = real - real.mean(0)
    directions = random.standard_normal((20_000, len(real)), np.float32) @ centred
    noises = NOISE * directions / np.float32(np.sqrt(2 * len(real)))
    proxies = _proxies(folder.with_name("proxies"), data)
    lengths = random.permutation([n for n in LENGTHS for _ in range(-(-clips // 3 // n))])
    cosines = []
    with open_writer(folder) as writer:
        for number, length in enumerate(lengths):
            run = (random.integers(len(real)) + np.arange(length)) % len(real)
            shared, own = (noises[random.integers(len(noises), size=n)] for n in (1, length))
            rows = real[run] + shared + own
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            cosines.append(rows[0] @ real[run[0]])
            name = f"videos/{number % 10}/{number // 10 % 10}/{number}.mp4"
            add_video(writer, name, rows.astype("f2"), encodings[run], proxies[length])
    print(
        f"{lengths.sum():,} clips in {len(lengths):,} videos, from {len(real):,} real ones. Mean "
        f"cosine to the original: {np.mean(cosines):.2f}"
    )


def _proxies(work: Path, data: Path) -> dict[int, Path]:
    shutil.rmtree(work, ignore_errors=True)
    source = data / "clips/cockatoo.mp4"  # A whole number of clips, so that its proxy can repeat.
    index(source, store=work)
    proxy = work / proxy_video_name(fingerprint(source))
    for length in LENGTHS:
        repeat(proxy, work / f"{length}.mp4", CLIP_SECONDS * length + 1)
    return {length: work / f"{length}.mp4" for length in LENGTHS}
