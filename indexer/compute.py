"""Compute one video: a single pass of the decoder feeds the backbone and the proxy."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.assets import FEATURE_SIZE
from gtpsearch.gtp.timeline import encoding_windows
from gtpsearch.indexer.decode import Pixels, open_video
from gtpsearch.indexer.job import HALF, Advanced, Computed, Job
from gtpsearch.indexer.proxy import write_proxy

_PICTURES_PER_BATCH = 4

Halves = NDArray[np.float16]


class Models(Protocol):
    batches_in_flight: int

    def embed(self, pictures: Pixels) -> Callable[[], Halves]:
        """Start on a batch of pictures. The function returned waits for their features."""

    def encode(self, features: Halves) -> Halves:
        """The head's encodings of one window of features."""


def compute(job: Job, models: Models) -> Iterator[Advanced | Computed]:
    job.folder.mkdir(parents=True, exist_ok=True)
    pending: deque[Callable[[], Halves]] = deque()
    pictures: list[Pixels] = []
    count = 0
    with (
        open_video(job.source) as reader,
        write_proxy(job.proxy, reader.previews_per_clip) as write_frame,
        job.features.open("wb") as features,
        job.contrasts.open("w") as contrasts,
    ):
        for clip in reader.clips():
            count += 1
            for preview in clip.previews:
                write_frame(preview)
            print(_contrast(clip.picture), file=contrasts)
            pictures.append(clip.picture)
            if len(pictures) == _PICTURES_PER_BATCH:
                pending.append(models.embed(np.stack(pictures)))
                pictures = []
            if len(pending) > models.batches_in_flight:
                features.write(pending.popleft()().astype(HALF).tobytes())
                yield Advanced(job, clip.end_seconds / max(reader.stated_seconds, clip.end_seconds))
        if pictures:
            pending.append(models.embed(np.stack(pictures)))
        features.writelines(wait().astype(HALF).tobytes() for wait in pending)
    _encode(job, count, models)
    yield Computed(job, count, clip.end_seconds, *reader.size, reader.damaged)


def _contrast(picture: Pixels) -> float:
    """The largest standard deviation of a colour channel, from 0 for a blank frame to 127.5."""
    return float(picture.std(axis=(0, 1)).max())


def _encode(job: Job, count: int, models: Models) -> None:
    with job.encodings.open("wb") as encodings:
        for read, keep in encoding_windows(count):
            window = np.fromfile(
                job.features,
                (HALF, FEATURE_SIZE),
                count=read.stop - read.start,
                offset=read.start * FEATURE_SIZE * HALF.itemsize,
            )
            encodings.write(models.encode(window)[keep].astype(HALF).tobytes())
