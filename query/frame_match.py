"""Tell whether an example picture is a frame of a video, perhaps cropped, and of which clips.

Features cannot: a crop moves one further than the next clip does, and a short shot may never have
been embedded. So the proxies of the best candidates are compared with it, pixel by pixel.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from av.container import InputContainer
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.indexer.store import Store
from gtpsearch.indexer.stored_clips import read_features
from gtpsearch.query.pictures import SKETCH_SIDE, Example
from gtpsearch.query.ranking import Ranked

CANDIDATES = 20

_CLIPS_PER_VIDEO = 15
_CLIPS_IN_ALL = 150
_FRAMES_PER_SECOND = 8
_SAME = 0.9  # Nearly all cropped frames reach this correlation, and few other pictures do.
_CERTAIN = 0.97
_AS_GOOD = 0.02  # In a still scene, several clips fit about equally.
# Where a crop may lie along one side of the sketch: from five eighths of it to all.
_SPANS = [
    slice(start, start + size)
    for size in range(5 * SKETCH_SIDE // 8, SKETCH_SIDE + 1, 2)
    for start in range(SKETCH_SIDE - size + 1)
]


def with_source_first(store: Store, example: Example, ranked: list[Ranked]) -> list[Ranked]:
    """If the example is a frame of one of the first videos, that one leads, with its clips."""
    crops, best, source, room = _Crops(example.sketch), _SAME, None, _CLIPS_IN_ALL
    for entry in ranked[:CANDIDATES]:
        if room <= 0 or best >= _CERTAIN:
            break
        fits = _fits(store, entry, example, crops)
        room -= len(fits)
        if (fit := max(fits.values(), default=0)) > best:
            near = [clip for clip in fits if fits[clip] >= fit - _AS_GOOD]
            clips = tuple(sorted(near, key=lambda clip: -fits[clip])[:MAX_PICKS])
            best, source = fit, replace(entry, score=max(ranked[0].score, fit), frame_clips=clips)
    if source is None:
        return ranked
    return [source, *(entry for entry in ranked if entry.video != source.video)]


def _fits(store: Store, entry: Ranked, example: Example, crops: "_Crops") -> dict[int, float]:
    """For the video's nearest clips, the correlation of each one's best frame."""
    for _, features in read_features(store, [entry.video.number]):  # None if it has just gone.
        cosines = features @ example.feature.astype(np.float32)
        clips = np.argsort(-cosines, kind="stable")[:_CLIPS_PER_VIDEO].tolist()
        with store.blobs.open_proxy(entry.video.id) as proxy:
            return {clip: crops.best_fit(list(_sketches(proxy, clip))) for clip in clips}
    return {}


def _sketches(proxy: InputContainer, clip: int) -> Iterator[NDArray[np.uint8]]:
    stream, start = proxy.streams.video[0], clip * CLIP_SECONDS
    assert stream.time_base is not None
    proxy.seek(int(start / stream.time_base), stream=stream)
    frames = itertools.takewhile(lambda f: f.time < start + CLIP_SECONDS, proxy.decode(stream))
    for _, alike in itertools.groupby(frames, lambda f: int(f.time * _FRAMES_PER_SECOND)):
        small = next(alike).reformat(SKETCH_SIDE, SKETCH_SIDE, "gray", interpolation="AREA")
        yield small.to_ndarray().astype(np.uint8)


class _Crops:
    """The example in every size and place that it may have in a frame."""

    def __init__(self, sketch: NDArray[np.uint8]) -> None:
        self._masks = torch.zeros(len(_SPANS), SKETCH_SIDE)
        for mask, span in zip(self._masks, _SPANS, strict=True):
            mask[span] = 1
        sizes = self._masks.sum(1)
        self._areas = sizes[:, None] * sizes
        whole = torch.tensor(sketch).float()[None, None]
        scaled = {
            shape: _standard(F.interpolate(whole, shape, mode="bilinear", antialias=True)[0, 0])
            for shape in itertools.product(sizes.int().unique().tolist(), repeat=2)
        }
        placed = torch.zeros(len(_SPANS) ** 2, SKETCH_SIDE, SKETCH_SIDE)
        for frame, (rows, columns) in zip(placed, itertools.product(_SPANS, _SPANS), strict=True):
            frame[rows, columns] = scaled[rows.stop - rows.start, columns.stop - columns.start]
        self._placed = placed.flatten(1).T

    def best_fit(self, sketches: Sequence[NDArray[np.uint8]]) -> float:
        """The highest normalised cross-correlation. A flat picture fits nothing."""
        if not sketches:
            return 0
        frames, masks = torch.from_numpy(np.stack(sketches)).float(), self._masks
        frames = frames - frames.mean((1, 2), keepdim=True)
        sums, squares = masks @ frames @ masks.T, masks @ frames.square() @ masks.T
        norms = (squares - sums.square() / self._areas + self._areas).sqrt()
        return float((frames.flatten(1) @ self._placed / norms.flatten(1)).max())


def _standard(picture: Tensor) -> Tensor:
    centred = picture - picture.mean()
    return centred / centred.norm().clamp(min=picture.numel() ** 0.5)
