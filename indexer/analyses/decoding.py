"""The single pass of the decoder, which feeds the backbone, the shots and the proxy video."""

import json
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, TextIO

import numpy as np
from PIL import Image

from gtpsearch.gtp.backbone.spec import PATCH_SIDE, PATCHES_ACROSS, PICTURE_SIDE
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.analyses.base import Models, Work
from gtpsearch.indexer.layout import MAX_HEIGHT, PROXY_HEIGHT
from gtpsearch.indexer.media.decode import VideoReader, open_video
from gtpsearch.indexer.media.pixels import Pixels
from gtpsearch.indexer.media.proxy_video import write_proxy_video
from gtpsearch.indexer.media.shots.splitter import Shot, Splitter
from gtpsearch.indexer.outputs import (
    CONTRASTS_FILE,
    FEATURES_FILE,
    HALF,
    PROXY_VIDEO_FILE,
    SHOT_FEATURES_FILE,
    SHOTS_FILE,
)

_PICTURES_PER_BATCH = 4
_STILL_DIFFERENCE = 6  # Of 255. Sensor and codec noise stay under it.


@dataclass(frozen=True)
class Decoding:
    """If it `reads_proxy`, the new proxy video has the size of the old."""

    exact: bool = False
    proxy_height: int = PROXY_HEIGHT
    reads_proxy: bool = False

    def run(
        self, work: Work, *, embed_clips: bool
    ) -> Generator[float, None, tuple[VideoReader, float]]:
        """Returns the reader, and the seconds that play."""
        folder, is_copy = work.folder, self.reads_proxy
        height = MAX_HEIGHT if is_copy else self.proxy_height
        with (
            open_video(work.input, exact=self.exact, is_proxy=is_copy) as reader,
            write_proxy_video(
                folder / PROXY_VIDEO_FILE, reader.previews_per_clip, height, is_copy=is_copy
            ) as write,
            (folder / FEATURES_FILE).open("wb") as features_file,
            (folder / CONTRASTS_FILE).open("w") as contrasts,
            (folder / SHOT_FEATURES_FILE).open("wb") as shot_features_file,
            (folder / SHOTS_FILE).open("w") as shots,
        ):
            features = _FeatureWriter(features_file, work.models, self.exact)
            shot_features = _FeatureWriter(shot_features_file, work.models, self.exact)
            on_shot = partial(_write_shot, shots, shot_features)
            splitter = Splitter(reader.previews_per_clip, write, on_shot)
            # A short shot's picture is made from a preview, so those are never small.
            for clip in reader.clips(max(PROXY_HEIGHT, height)):
                if embed_clips:
                    features.add(clip.picture)
                    print(_contrast(clip.picture), file=contrasts)
                for preview, change in zip(clip.previews, clip.changes, strict=True):
                    splitter.add(preview, change)
                yield clip.end_seconds / max(reader.stated_seconds, clip.end_seconds)
            splitter.finish(clip.end_seconds)
            features.finish()
            shot_features.finish()
        return reader, clip.end_seconds


def _write_shot(file: TextIO, features: "_FeatureWriter", shot: Shot) -> None:
    seconds, clip, contrast = shot.picture_seconds, shot.clips.start, None
    if shot.picture is not None and seconds is not None:
        square = (PICTURE_SIDE, PICTURE_SIDE)
        picture = np.asarray(
            Image.fromarray(shot.picture).resize(square, Image.Resampling.BILINEAR)
        )
        features.add(picture)
        clip, contrast = int(seconds // CLIP_SECONDS), _contrast(picture)
    row = {"start": shot.start, "end": shot.end, "clip": clip, "clips": len(shot.clips)}
    print(json.dumps(row | {"seconds": seconds, "contrast": contrast}), file=file)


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
        if self._pictures:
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
