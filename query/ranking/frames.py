"""Evidence from pixels: an example picture is a frame of a video, perhaps cropped.

Features cannot: a crop moves one further than the next clip does, and a short shot may never have
been embedded. So the proxy videos of the best candidates are compared with it, pixel by pixel.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray
from PIL import Image

from gtpsearch.gtp.errors import GoneError, ProxyVideoError
from gtpsearch.gtp.runtimes.on_numpy import Floats, cosines_of, widened
from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.example import SKETCH_SIDE, Example
from gtpsearch.query.ranking.evidence import Evidence, Gathered, fuse
from gtpsearch.query.ranking.inquiry import Inquiry

_CANDIDATES = 20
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


def find(inquiry: Inquiry, found: Gathered) -> dict[Video, Evidence]:
    """For a picture alone: the one among the first videos that it is a frame of, with its clips."""
    request = inquiry.request
    if (example := request.image) is None or request.texts or request.offset >= _CANDIDATES:
        return {}
    crops, best, room = _Crops(example.sketch), _SAME, _CLIPS_IN_ALL
    source: dict[Video, Evidence] = {}
    for entry in fuse(found)[:_CANDIDATES]:
        if room <= 0 or best >= _CERTAIN:
            break
        fits = _fits(inquiry.store, entry.video, example, crops)
        room -= len(fits)
        if (fit := max(fits.values(), default=0)) > best:
            near = [clip for clip in fits if fits[clip] >= fit - _AS_GOOD]
            clips = tuple(sorted(near, key=lambda clip: -fits[clip])[:MAX_PICKS])
            logit = math.log(fit / max(1 - fit, 1e-9))
            best, source = fit, {entry.video: Evidence("frames", "source", logit, clips)}
    return source


def _fits(store: Store, video: Video, example: Example, crops: "_Crops") -> dict[int, float]:
    """For the video's nearest clips, the correlation of each one's best frame."""
    with contextlib.suppress(GoneError, ProxyVideoError):
        cosines = cosines_of(read_clips(store, video).features, widened(example.feature))
        clips = np.argsort(-cosines, kind="stable")[:_CLIPS_PER_VIDEO].tolist()
        with store.open_proxy_video(video.id) as copy:
            return {clip: crops.best_fit(list(_sketches(copy, clip))) for clip in clips}
    return {}


def _sketches(copy: InputContainer, clip: int) -> Iterator[NDArray[np.uint8]]:
    stream, start = copy.streams.video[0], clip * CLIP_SECONDS
    assert stream.time_base is not None
    copy.seek(int(start / stream.time_base), stream=stream)
    frames = itertools.takewhile(lambda f: f.time < start + CLIP_SECONDS, copy.decode(stream))
    for _, alike in itertools.groupby(frames, lambda f: int(f.time * _FRAMES_PER_SECOND)):
        small = next(alike).reformat(SKETCH_SIDE, SKETCH_SIDE, "gray", interpolation="AREA")
        yield small.to_ndarray().astype(np.uint8)


class _Crops:
    """The example in every size and place that it may have in a frame."""

    def __init__(self, sketch: NDArray[np.uint8]) -> None:
        self._masks = np.zeros((len(_SPANS), SKETCH_SIDE), np.float32)
        for mask, span in zip(self._masks, _SPANS, strict=True):
            mask[span] = 1
        sizes = self._masks.sum(1)
        self._areas = sizes[:, None] * sizes
        whole = Image.fromarray(sketch.astype(np.float32))
        scaled = {
            (height, width): _standard(whole.resize((width, height), Image.Resampling.BILINEAR))
            for height, width in itertools.product(set(map(int, sizes)), repeat=2)
        }
        placed = np.zeros((len(_SPANS) ** 2, SKETCH_SIDE, SKETCH_SIDE), np.float32)
        for frame, (rows, columns) in zip(placed, itertools.product(_SPANS, _SPANS), strict=True):
            frame[rows, columns] = scaled[rows.stop - rows.start, columns.stop - columns.start]
        self._placed = placed.reshape(len(placed), -1).T

    def best_fit(self, sketches: Sequence[NDArray[np.uint8]]) -> float:
        """The highest normalised cross-correlation. A flat picture fits nothing."""
        if not (count := len(sketches)):
            return 0
        frames, masks = np.stack(sketches).astype(np.float32), self._masks
        frames = frames - frames.mean((1, 2), keepdims=True)
        sums, squares = masks @ frames @ masks.T, masks @ np.square(frames) @ masks.T
        norms = np.sqrt(squares - np.square(sums) / self._areas + self._areas)
        return float((frames.reshape(count, -1) @ self._placed / norms.reshape(count, -1)).max())


def _standard(picture: Image.Image) -> Floats:
    centred = np.asarray(picture) - np.asarray(picture).mean()
    return centred / max(float(np.linalg.norm(centred)), centred.size**0.5)
