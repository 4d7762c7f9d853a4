"""Compute one video: a single pass of the decoder feeds the backbone and the proxy."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gtpsearch.gtp.assets import FEATURE_SIZE
from gtpsearch.gtp.speech import Word
from gtpsearch.gtp.timeline import encoding_windows
from gtpsearch.indexer.decode import open_video
from gtpsearch.indexer.details import read_details
from gtpsearch.indexer.job import HALF, Advanced, Computed, Job
from gtpsearch.indexer.pixels import Pixels
from gtpsearch.indexer.proxy import write_proxy
from gtpsearch.indexer.sound import Samples

_PICTURES_PER_BATCH = 4
_SECONDS_BETWEEN_EVENTS = 0.5
_STILL_DIFFERENCE = 6  # Of 255. Sensor and codec noise stay under it.

Halves = NDArray[np.float16]


class Models(Protocol):
    batches_in_flight: int

    def embed(self, pictures: Pixels) -> Callable[[], Halves]:
        """Start on a batch of pictures. The function returned waits for their features."""

    def encode(self, features: Halves) -> Halves:
        """The head's encodings of one window of features."""

    def transcribe(self, samples: Samples) -> Callable[[], list[Word] | None]:
        """Start on some sound. The function returned waits a moment for its words."""


def compute(job: Job, source: Path, models: Models) -> Iterator[Advanced | Computed]:
    told = time.monotonic()
    for event in _steps(job, source, models):
        if isinstance(event, Computed) or time.monotonic() - told > _SECONDS_BETWEEN_EVENTS:
            yield event
            told = time.monotonic()


def _steps(job: Job, source: Path, models: Models) -> Iterator[Advanced | Computed]:
    job.folder.mkdir(parents=True, exist_ok=True)
    count = 0
    with (
        open_video(source, exact=job.exact) as reader,
        write_proxy(job.proxy, reader.previews_per_clip) as write_frame,
        job.features.open("wb") as features_file,
        job.contrasts.open("w") as contrasts,
    ):
        features = _FeatureWriter(features_file, models, job.exact)
        for clip in reader.clips():
            count += 1
            features.add(clip.picture)
            for preview in clip.previews:
                write_frame(preview)
            print(_contrast(clip.picture), file=contrasts)
            yield Advanced(job, clip.end_seconds / max(reader.stated_seconds, clip.end_seconds))
        features.finish()
    with job.encodings.open("wb") as encodings:
        for read, keep in encoding_windows(count):
            encodings.write(models.encode(_read_features(job, read))[keep].astype(HALF).tobytes())
            yield Advanced(job, 1.0)
    details = yield from read_details(job, source, float(reader.fps))
    yield Computed(job, count, clip.end_seconds, *reader.size, reader.damaged, details)


class _FeatureWriter:
    """Writes a feature for each picture. One that has barely changed repeats the last feature."""

    def __init__(self, file: BinaryIO, models: Models, exact: bool) -> None:
        self._file, self._models, self._exact = file, models, exact
        self._pictures: list[Pixels] = []
        self._repeats: list[int] = []
        self._pending: deque[tuple[Callable[[], Halves], list[int]]] = deque()

    def add(self, picture: Pixels) -> None:
        # Compared with the last one embedded, so that a slow drift is noticed in the end.
        if self._pictures and not self._exact and _barely_changed(self._pictures[-1], picture):
            self._repeats[-1] += 1
            return
        if len(self._pictures) == _PICTURES_PER_BATCH:
            self._send(leave=self._models.batches_in_flight)
        self._pictures.append(picture)
        self._repeats.append(1)

    def finish(self) -> None:
        self._send(leave=0)

    def _send(self, leave: int) -> None:
        self._pending.append((self._models.embed(np.stack(self._pictures)), self._repeats))
        self._pictures, self._repeats = [], []
        while len(self._pending) > leave:
            wait, repeats = self._pending.popleft()
            for feature, count in zip(wait().astype(HALF), repeats, strict=True):
                self._file.writelines([feature.tobytes()] * count)


def _barely_changed(before: Pixels, after: Pixels) -> bool:
    """In each of the backbone's patches, so that a small thing entering a still scene counts."""
    first, second = (np.asarray(Image.fromarray(p).reduce(4), np.int16) for p in (before, after))
    patches = np.abs(first - second).max(2).reshape(14, 4, 14, 4).mean((1, 3))
    return bool(patches.max() < _STILL_DIFFERENCE)


def _contrast(picture: Pixels) -> float:
    """The largest standard deviation of a colour channel, from 0 for a blank frame to 127.5."""
    return max(float(picture[..., channel].std()) for channel in range(3))


def _read_features(job: Job, clips: slice) -> Halves:
    return np.fromfile(
        job.features,
        (HALF, FEATURE_SIZE),
        count=clips.stop - clips.start,
        offset=clips.start * FEATURE_SIZE * HALF.itemsize,
    )
