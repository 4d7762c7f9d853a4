"""Write a proxy video: a small H.264 copy that can be cut at every clip and shot, undecoded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.media.pixels import BT709_MATRIX, Pixels

_WIDEST_SHAPE = 4

# Only the frames that ask for it are keyframes, and no frame refers to a later one.
_OPTIONS = {
    "preset": "veryfast",
    "forced-idr": "1",
    # Without cpu-independent, x264's AVX-512 code gives bytes that depend on what the heap held.
    "x264-params": "keyint=infinite:scenecut=0:bframes=0:cpu-independent=1",
}


def proxy_size(size: tuple[int, int], short_side: int) -> tuple[int, int]:
    """A video is never enlarged."""
    scale = min(1, short_side / min(size), _WIDEST_SHAPE * short_side / max(size))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in size)
    return width, height


@contextmanager
def write_proxy_video(
    path: Path, frames_per_clip: int, height: int, *, is_copy: bool = False
) -> Iterator[Callable[[Pixels | av.VideoFrame, bool], None]]:
    """Yields a function that takes each frame in turn, and whether a shot starts with it.

    A copy of a proxy video gets more bits, so that it does not visibly lose a second time.
    """

    def write(picture: Pixels | av.VideoFrame, starts_shot: bool) -> None:
        starts_clip = writer.written % frames_per_clip == 0
        writer.write(picture, keyframe=starts_shot or starts_clip)

    fps, options = Fraction(frames_per_clip, CLIP_SECONDS), {"crf": "22" if is_copy else "26"}
    with av.open(f"file:{path}", "w", format="mp4") as container:
        resize = partial(proxy_size, short_side=height)
        writer = H264Writer(container, fps, _OPTIONS | options, threads=1, resize=resize)
        yield write
        writer.finish()


class H264Writer:
    """RGB frames to BT.709 at a constant rate. The first one sets the size, through `resize`."""

    def __init__(
        self,
        container: OutputContainer,
        fps: Fraction,
        options: dict[str, str],
        *,
        threads: int,
        resize: Callable[[tuple[int, int]], tuple[int, int]] = lambda size: size,
    ) -> None:
        stream = container.add_stream("libx264", fps, options=options)
        assert isinstance(stream, av.VideoStream)
        self._container, self._stream, self._fps = container, stream, fps
        codec = stream.codec_context
        codec.thread_count = threads
        codec.pix_fmt = "yuv420p"
        codec.colorspace = BT709_MATRIX
        codec.color_range = ColorRange.MPEG
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.BT709
        self._converter = VideoReformatter()
        self._resize, self.written = resize, 0

    def write(self, picture: Pixels | av.VideoFrame, *, keyframe: bool = False) -> None:
        """A `VideoFrame` must be in BT.709 already."""
        frame = picture
        if not isinstance(frame, av.VideoFrame):
            frame = av.VideoFrame.from_ndarray(frame, "rgb24")
        if not self.written:
            self._stream.width, self._stream.height = self._resize((frame.width, frame.height))
        frame = self._converter.reformat(
            frame,
            self._stream.width,
            self._stream.height,
            format="yuv420p",
            src_colorspace=Colorspace.ITU709 if frame is picture else None,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
            threads=1,
        )
        frame.pts, frame.time_base = self.written, 1 / self._fps
        frame.pict_type = PictureType.I if keyframe else PictureType.NONE
        self.written += 1
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))
