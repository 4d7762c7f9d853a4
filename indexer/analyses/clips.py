"""Clips: a single pass of the decoder feeds the backbone and the proxy video."""

from collections import deque
from collections.abc import Callable, Collection
from typing import BinaryIO

import numpy as np
from PIL import Image

from gtpsearch.gtp.backbone.spec import BACKBONE, PATCH_SIDE, PATCHES_ACROSS
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.analyses.base import Analysis, Models, Steps, Work
from gtpsearch.indexer.media.decode import open_video
from gtpsearch.indexer.media.pixels import Pixels
from gtpsearch.indexer.media.proxy_video import write_proxy_video
from gtpsearch.indexer.outputs import (
    CLIPS,
    CONTRASTS_FILE,
    FEATURES_FILE,
    HALF,
    PROXY_VIDEO_FILE,
    Output,
)

_EXACT = f"{BACKBONE}, exact"
_PICTURES_PER_BATCH = 4
_STILL_DIFFERENCE = 6  # Of 255. Sensor and codec noise stay under it.


class Clips(Analysis):
    kind = CLIPS
    failure_prefix = "kept as it was: "

    def __init__(self, *, exact: bool) -> None:
        self._exact, self.maker = exact, _EXACT if exact else BACKBONE

    @property
    def accepted_makers(self) -> Collection[str]:
        return {self.maker, _EXACT}

    def compute(self, work: Work) -> Steps:
        with (
            open_video(work.input, exact=self._exact) as reader,
            write_proxy_video(work.folder / PROXY_VIDEO_FILE, reader.previews_per_clip) as write,
            (work.folder / FEATURES_FILE).open("wb") as features_file,
            (work.folder / CONTRASTS_FILE).open("w") as contrasts,
        ):
            features = _FeatureWriter(features_file, work.models, self._exact)
            for clip in reader.clips():
                features.add(clip.picture)
                for preview in clip.previews:
                    write(preview)
                print(_contrast(clip.picture), file=contrasts)
                yield clip.end_seconds / max(reader.stated_seconds, clip.end_seconds)
            features.finish()
        seconds, (width, height), fps = clip.end_seconds, reader.size, float(reader.fps)
        damage = f"is truncated or damaged. The {seconds:.0f} s that play are indexed."
        return Output(
            {"duration_seconds": seconds, "width": width, "height": height, "fps": fps},
            files=(FEATURES_FILE, CONTRASTS_FILE, PROXY_VIDEO_FILE),
            warning=damage if reader.damaged else None,
        )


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
    first, second = (
        np.asarray(Image.fromarray(p).reduce(PATCH_SIDE // 4), np.int16) for p in (before, after)
    )
    patches = (
        np.abs(first - second).max(2).reshape(PATCHES_ACROSS, 4, PATCHES_ACROSS, 4).mean((1, 3))
    )
    return bool(patches.max() < _STILL_DIFFERENCE)


def _contrast(picture: Pixels) -> float:
    """The largest standard deviation of a colour channel, from 0 for a blank frame to 127.5."""
    return max(float(picture[..., channel].std()) for channel in range(3))
