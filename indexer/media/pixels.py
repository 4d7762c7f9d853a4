"""A decoded frame as a player shows it: cropped, progressive, upright, in ordinary RGB."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, cast

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorRange, Interpolation, VideoReformatter
from numpy.typing import NDArray

from gtpsearch.indexer.media.framing import Box, Framing, Orientation, Size
from gtpsearch.indexer.media.tone_map import HLG, PQ, tone_map

Pixels = NDArray[np.uint8]

HD_SHORT_SIDE = 720
# FFmpeg's AVColorSpace, which PyAV does not name.
BT709_MATRIX, _BT601_MATRIX, _BT2020_MATRIX = 1, 6, 9
_SCALER_MATRICES = (1, 4, 5, 6, 7, 9)
_BT2020_KIN = (10, 14)  # Constant luminance, and ICtCp.

_CAREFUL = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_SAME_SHAPE = 0.97  # Such as 1920x1080 and 1920x1088.


class Preview(NamedTuple):
    """With the same picture as a `frame`, if that is in a proxy video's format already."""

    pixels: Pixels
    frame: av.VideoFrame | None


class Scaler:
    """Brings frames to one size. `quick` suits the many that are only looked at.

    A frame of another shape than the video's first gets black bars, unless the scaler `squashes`.
    """

    def __init__(
        self, size: Size, framing: Framing, *, quick: bool, squashes: bool = False
    ) -> None:
        self._size, self._framing, self._quick, self._squashes = size, framing, quick, squashes
        self._shrinker, self._converter = VideoReformatter(), VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        return self._framed(frame, may_keep=False).pixels

    def preview(self, frame: av.VideoFrame) -> Preview:
        return self._framed(frame, may_keep=True)

    def has_nothing_to_do(self, frame: av.VideoFrame) -> bool:
        """Whether the frame could go to an H.264 encoder as it is."""
        box, orientation, shown = self._framing.of(frame)
        same_size = (frame.width, frame.height) == shown == self._framing.size == self._size
        return same_size and _is_ordinary(frame, orientation) and not any(_filters(frame, box))

    def _framed(self, frame: av.VideoFrame, *, may_keep: bool) -> Preview:
        box, orientation, shown = self._framing.of(frame)
        if not frame.format.is_rgb and frame.colorspace not in _SCALER_MATRICES:
            frame.colorspace = _usable_matrix(frame)
        if filters := list(_filters(frame, box)):
            frame = _filtered(frame, filters)
        wider = shown[0] * self._framing.size[1] / (shown[1] * self._framing.size[0])
        if self._squashes or min(wider, 1 / wider) > _SAME_SHAPE:
            return self._scaled(frame, self._size, orientation, may_keep=may_keep)
        width, height = self._size
        inner = max(1, round(width * min(1, wider))), max(1, round(height / max(1, wider)))
        pixels = self._scaled(frame, inner, orientation, may_keep=False).pixels
        return Preview(with_bars(pixels, self._size), None)

    def _scaled(
        self, frame: av.VideoFrame, size: Size, orientation: Orientation, *, may_keep: bool
    ) -> Preview:
        width, height = size[::-1] if orientation.swaps_sides else size
        if shrinks := self._quick and frame.width >= 2 * width and frame.format.is_planar:
            frame = self._shrinker.reformat(
                frame, width, height, interpolation=Interpolation.AREA, threads=1
            )
        hdr = frame.color_trc in (PQ, HLG)
        # Then the RGB is only measured, and may be a level or two off.
        keeps = may_keep and shrinks and _is_ordinary(frame, orientation)
        rgb = self._converter.reformat(
            frame,
            width,
            height,
            "gbrp16le" if hdr else "rgb24",  # With rgb48le, FFmpeg 8 can give wrong colours.
            interpolation=Interpolation.BILINEAR if keeps else _CAREFUL,
            threads=1,
        ).to_ndarray()
        if hdr:
            bt2020 = frame.color_primaries != ColorPrimaries.BT709
            rgb = tone_map(cast(NDArray[np.uint16], rgb), frame.color_trc, bt2020=bt2020)
        return Preview(orientation.upright(cast(Pixels, rgb)), frame if keeps else None)


def with_bars(pixels: Pixels, size: Size) -> Pixels:
    """In the middle of a black picture of this size."""
    spare = size[1] - pixels.shape[0], size[0] - pixels.shape[1], 0
    return np.pad(pixels, [(n // 2, n - n // 2) for n in spare]) if any(spare) else pixels


def _is_ordinary(frame: av.VideoFrame, orientation: Orientation) -> bool:
    """Upright, and in the pixel format and colours of the videos that we write."""
    return (
        frame.colorspace == BT709_MATRIX
        and frame.format.name == "yuv420p"
        and frame.color_range != ColorRange.JPEG
        and not (frame.color_trc in (PQ, HLG) or orientation.turns)
    )


def _usable_matrix(frame: av.VideoFrame) -> int:
    """For none, or one that the scaler refuses. Like players, it takes HD for BT.709."""
    if frame.colorspace in _BT2020_KIN or frame.color_primaries == ColorPrimaries.BT2020:
        return _BT2020_MATRIX
    return BT709_MATRIX if min(frame.width, frame.height) >= HD_SHORT_SIDE else _BT601_MATRIX


def _filters(frame: av.VideoFrame, box: Box) -> Iterator[tuple[str, str]]:
    if box != Box(frame.width, frame.height):
        yield "crop", ":".join(map(str, box))
    if frame.interlaced_frame and box.height > 2:
        yield "field", "top"  # It shows one instant, and has more lines than we keep.
    if frame.format.has_palette or frame.format.components[-1].is_alpha:
        yield "premultiply", "inplace=1"  # What is transparent becomes black.


def _filtered(frame: av.VideoFrame, filters: list[tuple[str, str]]) -> av.VideoFrame:
    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base=str(frame.time_base or Fraction(1)),
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    graph.link_nodes(source, *(graph.add(*one) for one in filters), graph.add("buffersink"))
    graph.configure()
    graph.vpush(frame)
    return graph.vpull()
