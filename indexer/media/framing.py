"""Which part of a decoded frame a player shows, which way up, and in what shape."""

import contextlib
import io
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from numpy.typing import NDArray

Size = tuple[int, int]

# FFmpeg's AVStereo3DType.
_SIDE_BY_SIDE, _TOP_AND_BOTTOM = (1, 5), (2,)
# Files do not reliably say whether each eye is squeezed to half. Past these shapes, it is not.
_WIDEST_SQUEEZED, _TALLEST_SQUEEZED = 2.5, 1.3
# In Matroska, an element is its id, a length and a number. After the size come any interlacing,
# stereo and alpha modes, and then any PixelCropBottom, Top, Left and Right.
_CROP_ELEMENTS = re.compile(
    rb"\xb0(?:\x81.|\x82..)\xba(?:\x81.|\x82..)(?:(?:[\x9a\x9d]|\x53.)\x81.)*"
    + b"".join(rb"(?:\x54%c(\x81.|\x82..))?" % side for side in b"\xaa\xbb\xcc\xdd"),
    re.DOTALL,
)


class Orientation:
    """The turn and mirroring in a display matrix."""

    def __init__(self, matrix: Sequence[int] = (1, 0, 0, 0, 1)) -> None:
        a, b, _, c, d = matrix[:5]
        self.swaps_sides = abs(b) > abs(a)
        across, down = (c, b) if self.swaps_sides else (a, d)
        self._steps = (-1 if down < 0 else 1, -1 if across < 0 else 1)
        self.turns = self.swaps_sides or self._steps != (1, 1)

    def upright(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        pixels = pixels.swapaxes(0, 1) if self.swaps_sides else pixels
        return np.ascontiguousarray(pixels[:: self._steps[0], :: self._steps[1]])


class Box(NamedTuple):
    width: int
    height: int
    left: int = 0
    top: int = 0


class Shown(NamedTuple):
    """The `box` of a frame is turned by the `orientation`, and displayed at the `size`."""

    box: Box
    orientation: Orientation
    size: Size


class Framing:
    """Of one stream. Frames may change their size, the shape of their pixels or their turn."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self._pixel_shapes: dict[Size, Fraction] = {}
        self._coded = self._coded_shape()
        self._orientation = Orientation()
        self.size: Size = (0, 0)
        """Of the first frame, as displayed."""

    def follow(self, frames: Sequence[av.VideoFrame]) -> None:
        """Call it with all that the decoder gives. Some things are stated on one frame only."""
        codec = self._stream.codec_context
        for frame in frames:
            self._orientation = self._orientation_of(frame)
        if frames and not self._pixel_shapes:
            self._start(frames[0])
        elif frames and (coded := self._coded_shape()) != self._coded:
            self._coded, self._pixel_shapes[codec.width, codec.height] = coded, coded[-1]

    def of(self, frame: av.VideoFrame) -> Shown:
        size = (frame.width, frame.height)
        box = self._first_box if size == self._first_size else Box(*size)
        width, height = float(box.width * self._pixel_shapes.get(size, 1)), float(box.height)
        if self._packing in _SIDE_BY_SIDE:
            box = box._replace(width=max(1, box.width // 2))
            width /= 2 if self._is_spherical or width / height > _WIDEST_SQUEEZED else 1
        elif self._packing in _TOP_AND_BOTTOM:
            box = box._replace(height=max(1, box.height // 2))
            height /= 2 if self._is_spherical or width / height < _TALLEST_SQUEEZED else 1
        orientation, size = self._orientation_of(frame), (max(1, round(width)), round(height) or 1)
        return Shown(box, orientation, size[::-1] if orientation.swaps_sides else size)

    def _start(self, frame: av.VideoFrame) -> None:
        self._first_size, self._coded = (frame.width, frame.height), self._coded_shape()
        self._pixel_shapes[self._first_size] = self._stream.sample_aspect_ratio or Fraction(1)
        bottom, top, left, right = _stated_crop(self._stream)
        box = Box(frame.width - left - right, frame.height - top - bottom, left, top)
        self._first_box = box if min(box.width, box.height) > 1 else Box(*self._first_size)
        stereo = _side_data(frame, "STEREO3D")
        self._packing = 0 if stereo is None else memoryview(stereo).cast("i")[0]
        self._is_spherical = _side_data(frame, "SPHERICAL") is not None
        self.size = self.of(frame).size

    def _coded_shape(self) -> tuple[int, int, Fraction]:
        codec = self._stream.codec_context
        return codec.width, codec.height, codec.sample_aspect_ratio or Fraction(1)

    def _orientation_of(self, frame: av.VideoFrame) -> Orientation:
        matrix = _side_data(frame, "DISPLAYMATRIX")
        return self._orientation if matrix is None else Orientation(memoryview(matrix).cast("i"))


def _side_data(frame: av.VideoFrame, name: str) -> Any:
    # Not frame.side_data, which ties the frame into a cycle that holds its memory.
    return SideDataContainer(frame).get(name)  # type: ignore[call-arg]


def _stated_crop(stream: av.VideoStream) -> Sequence[int]:
    """Bottom, top, left and right, from MP4's `clap` box or Matroska's PixelCrop.

    FFmpeg reads both, but PyAV does not show them. So FFmpeg writes them into a header of its own.
    """
    header = io.BytesIO()
    with contextlib.suppress(av.FFmpegError, ValueError), av.open(header, "w", "matroska") as copy:
        copy.add_stream_from_template(stream, opaque=True)
        copy.start_encoding()
    found = _CROP_ELEMENTS.search(header.getvalue())
    return [int.from_bytes(number[1:]) for number in found.groups(b"")] if found else (0, 0, 0, 0)
