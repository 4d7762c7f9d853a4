"""A decoded frame as a player shows it: progressive, upright, in ordinary RGB."""

from fractions import Fraction
from typing import NamedTuple, cast

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    Interpolation,
    VideoReformatter,
)
from numpy.typing import NDArray

from gtpsearch.indexer.media.tone_map import HLG, PQ, tone_map

Pixels = NDArray[np.uint8]

HD_SHORT_SIDE = 720
BT709_MATRIX = 1  # FFmpeg's AVCOL_SPC_BT709, which PyAV does not name.

_CAREFUL = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_UNTAGGED_COLORSPACE = 2


class Preview(NamedTuple):
    """With the same picture as a `frame`, if that is in a proxy video's format already."""

    pixels: Pixels
    frame: av.VideoFrame | None


class Orientation:
    """The turn and mirroring in a frame's display matrix."""

    def __init__(self, frame: av.VideoFrame) -> None:
        # Not frame.side_data, which ties the frame into a cycle that holds its memory.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else memoryview(matrix).cast("i")[:5]
        self.swaps_sides = abs(b) > abs(a)
        across, down = (c, b) if self.swaps_sides else (a, d)
        self._steps = (-1 if down < 0 else 1, -1 if across < 0 else 1)
        self.turns = self.swaps_sides or self._steps != (1, 1)

    def upright(self, pixels: Pixels) -> Pixels:
        pixels = pixels.swapaxes(0, 1) if self.swaps_sides else pixels
        return np.ascontiguousarray(pixels[:: self._steps[0], :: self._steps[1]])


class Scaler:
    """Brings frames to one displayed size. `quick` suits the many that are only looked at."""

    def __init__(self, size: tuple[int, int], orientation: Orientation, *, quick: bool) -> None:
        self._size = size[::-1] if orientation.swaps_sides else size
        self._orientation, self._quick = orientation, quick
        self._shrinker, self._converter = VideoReformatter(), VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        return self._scaled(frame, may_keep=False).pixels

    def preview(self, frame: av.VideoFrame) -> Preview:
        return self._scaled(frame, may_keep=True)

    def _scaled(self, frame: av.VideoFrame, *, may_keep: bool) -> Preview:
        width, height = self._size
        # Players take untagged HD for BT.709, where FFmpeg's scaler would assume BT.601.
        untagged_hd = (
            frame.colorspace == _UNTAGGED_COLORSPACE
            and min(frame.width, frame.height) >= HD_SHORT_SIDE
        )
        if frame.interlaced_frame and frame.height > 2:
            frame = _top_field(frame)
        if shrinks := self._quick and frame.width >= 2 * width and frame.format.is_planar:
            frame = self._shrinker.reformat(
                frame, width, height, interpolation=Interpolation.AREA, threads=1
            )
        hdr = frame.color_trc in (PQ, HLG)
        # Then the RGB is only measured, and may be a level or two off.
        keeps = (
            may_keep
            and shrinks
            and (untagged_hd or frame.colorspace == BT709_MATRIX)
            and frame.format.name == "yuv420p"
            and frame.color_range != ColorRange.JPEG
            and not (hdr or self._orientation.turns)
        )
        rgb = self._converter.reformat(
            frame,
            width,
            height,
            "gbrp16le" if hdr else "rgb24",  # With rgb48le, FFmpeg 8 can give wrong colours.
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation=Interpolation.BILINEAR if keeps else _CAREFUL,
            threads=1,
        ).to_ndarray()
        if hdr:
            bt2020 = frame.color_primaries != ColorPrimaries.BT709
            rgb = tone_map(cast(NDArray[np.uint16], rgb), frame.color_trc, bt2020=bt2020)
        return Preview(self._orientation.upright(cast(Pixels, rgb)), frame if keeps else None)


def _top_field(frame: av.VideoFrame) -> av.VideoFrame:
    """One field shows one instant, so it has no combing, and it has more lines than we keep."""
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
    graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
