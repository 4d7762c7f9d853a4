"""Write a proxy video: a small H.264 copy in which every clip can be cut out without decoding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.media.pixels import Pixels

_BT709_MATRIX = 1  # FFmpeg's AVCOL_SPC_BT709, which PyAV does not name.


@contextmanager
def write_proxy_video(path: Path, frames_per_clip: int) -> Iterator[Callable[[Pixels], None]]:
    """Yields a function that takes each RGB frame in turn. The first one sets the size."""
    fps = Fraction(frames_per_clip, CLIP_SECONDS)
    # A keyframe starts every clip and nothing else, and no frame refers to a later one.
    x264 = f"keyint={frames_per_clip}:scenecut=0:bframes=0"
    with av.open(f"file:{path}", "w", format="mp4") as container:
        options = {"crf": "26", "preset": "veryfast", "x264-params": x264}
        writer = H264Writer(container, fps, options, threads=1)
        yield writer.write
        writer.finish()


class H264Writer:
    """RGB frames to BT.709 at a constant rate. The first one sets the size."""

    def __init__(
        self, container: OutputContainer, fps: Fraction, options: dict[str, str], *, threads: int
    ) -> None:
        stream = container.add_stream("libx264", fps, options=options)
        assert isinstance(stream, av.VideoStream)
        self._container, self._stream, self._fps = container, stream, fps
        codec = stream.codec_context
        codec.thread_count = threads
        codec.pix_fmt = "yuv420p"
        codec.colorspace = _BT709_MATRIX
        codec.color_range = ColorRange.MPEG
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.BT709
        self._converter = VideoReformatter()
        self._written = 0

    def write(self, pixels: Pixels) -> None:
        if not self._written:
            self._stream.height, self._stream.width, _ = pixels.shape
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
            threads=1,
        )
        frame.pts, frame.time_base = self._written, 1 / self._fps
        self._written += 1
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))
