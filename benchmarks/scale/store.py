"""A store of any size, whose clips are mixed from the features of real pictures."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from benchmarks.large_footage import repeat
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.on_numpy import Halves, unit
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
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.writer import StoreWriter, open_writer

LENGTHS = (8, 90, 1800)  # Each gets a third of the clips: 16 s, 3 minutes and an hour.
SHOT_CLIPS = 3
SCENE_CLIPS = 15
WEIGHTS = {max(LENGTHS): 0.5, SCENE_CLIPS: 0.75, SHOT_CLIPS: 0.35, 1: 0.25}
"""Of the pictures that a clip shares with its video, its scene and its shot, and of its own.

Their squares add up to 1, so clips vary as much as real pictures do, and in the same directions.
"""

_RECORDS = list(map(record_of, passes(SHIPPED_HEAD, Decoding(), None)[0].analyses))
_FACTS = {"width": 1280, "height": 720, "fps": 30}
_VIDEOS_AT_ONCE = 1000
_MOST_LINKS = 10_000


class Mixer:
    def __init__(self, real: Halves, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self._mean = real.mean(0, np.float32)
        self._centred = real - self._mean

    def video(self, length: int) -> tuple[Halves, NDArray[np.int64]]:
        """Its features, and for each the real picture of its scene."""
        rows, chosen = self._mean[None], {}
        for (clips, weight), before in zip(WEIGHTS.items(), [max(LENGTHS), *WEIGHTS], strict=False):
            chosen[clips] = self.random.integers(len(self._centred), size=-(-length // clips))
            rows = rows[np.arange(len(chosen[clips])) * clips // before]
            rows += np.float32(weight) * self._centred[chosen[clips]]
        return unit(rows).astype(np.float16), chosen[SCENE_CLIPS].repeat(SCENE_CLIPS)[:length]


def name_of(number: int) -> str:
    """Its folders hold a half, a tenth and a hundredth of the videos."""
    return f"videos/{number % 2}/{number // 2 % 5}/{number // 10 % 10}/{number}.mp4"


def write_large_store(folder: Path, data: Path, real: Halves, clips: int) -> None:
    """In bulk, and without words. Videos of one length share one real proxy video."""
    mixer, proxies = Mixer(real, clips), _proxies(folder.with_name("proxies"), data)
    encodings = list(map(bytes, open_head(SHIPPED_HEAD, "cpu").encode_video(real)))
    lengths = mixer.random.permutation([n for n in LENGTHS for _ in range(-(-clips // 3 // n))])
    numbered = list(enumerate(lengths.tolist(), 1))
    with open_writer(folder) as writer:
        for first in range(0, len(numbered), _VIDEOS_AT_ONCE):
            rows: dict[sa.Table, list[dict[str, Any]]] = {}
            clip_rows = []
            for number, length in numbered[first : first + _VIDEOS_AT_ONCE]:
                features, scenes = mixer.video(length)
                clip_rows += [
                    (number, clip, 50, encodings[scene], feature.data)
                    for clip, (scene, feature) in enumerate(zip(scenes, features, strict=True))
                ]
                for table, row in _rows(folder, number, length):
                    rows.setdefault(table, []).append(row)
                _link(proxies[length], folder / proxy_video_name(_id_of(name_of(number))))
            with writer.store.database.engine.begin() as connection:
                for table, some in rows.items():
                    connection.execute(table.insert(), some)
                connection.exec_driver_sql("INSERT INTO clips VALUES (?, ?, ?, ?, ?)", clip_rows)
    print(f"{lengths.sum():,} clips in {len(lengths):,} videos, from {len(real):,} real pictures")


def _rows(folder: Path, number: int, length: int) -> Iterator[tuple[sa.Table, dict[str, Any]]]:
    own, name = {"video": number}, name_of(number)
    facts = _FACTS | {"duration_seconds": CLIP_SECONDS * length, "has_sound": False}
    yield schema.videos, {"number": number, "id": _id_of(name), **facts}
    place = {"path": bytes(folder / name), "root": b"", "mount": b""}
    yield schema.files, {**own, **place, "size_bytes": 1, "modified_ns": 1}
    yield from ((schema.analyses, {**own, **vars(one), "saved_us": number}) for one in _RECORDS)
    yield from ((schema.shots, own | shot) for shot in _shots(length))


def _link(proxy_video: Path, target: Path) -> None:
    """File systems limit the links to one file, so now and then they go to a new copy."""
    if proxy_video.stat().st_nlink > _MOST_LINKS:
        shutil.copyfile(proxy_video, proxy_video.with_suffix(".copy")).replace(proxy_video)
    target.parent.mkdir(parents=True, exist_ok=True)
    os.link(proxy_video, target)


def _id_of(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, name).hex[:20]


def add_video(
    writer: StoreWriter, name: str, features: Halves, encodings: Halves, proxy_video: Path
) -> None:
    (folder := writer.staging).mkdir(parents=True, exist_ok=True)
    os.link(proxy_video, folder / PROXY_VIDEO_FILE)
    features.tofile(folder / FEATURES_FILE)
    encodings.tofile(folder / ENCODINGS_FILE)
    (folder / CONTRASTS_FILE).write_text("50\n" * len(features))
    (folder / SHOT_FEATURES_FILE).touch()
    (folder / SHOTS_FILE).write_text("".join(f"{json.dumps(s)}\n" for s in _shots(len(features))))
    facts = {"duration_seconds": CLIP_SECONDS * len(features)}
    outputs = (
        Output(facts | _FACTS, files=[FEATURES_FILE, CONTRASTS_FILE, PROXY_VIDEO_FILE]),
        Output(files=[SHOTS_FILE]),
        Output(files=[ENCODINGS_FILE]),
        Output({"has_sound": False}),
    )
    source = SourceFile(writer.store.folder / name, 1, 1, "", "")
    writer.save(_id_of(name), dict(zip(_RECORDS, outputs, strict=True)), folder, [source])


def _shots(clips: int) -> Iterator[dict[str, Any]]:
    for clip in range(0, clips, SHOT_CLIPS):
        count = min(SHOT_CLIPS, clips - clip)
        times = {"start": CLIP_SECONDS * clip, "end": CLIP_SECONDS * (clip + count)}
        yield {**times, "clip": clip, "clips": count, "seconds": None, "contrast": None}


def _proxies(work: Path, data: Path) -> dict[int, Path]:
    shutil.rmtree(work, ignore_errors=True)
    source = data / "clips/cockatoo.mp4"  # A whole number of clips, so that its proxy can repeat.
    index(source, store=work)
    proxy = work / proxy_video_name(fingerprint(source))
    for length in LENGTHS:
        repeat(proxy, work / f"{length}.mp4", CLIP_SECONDS * length + 1)
    return {length: work / f"{length}.mp4" for length in LENGTHS}
