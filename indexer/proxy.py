"""Write a proxy: a small H.264 copy in which every clip can be cut out without decoding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.pixels import Pixels

_BT709_MATRIX = 1  # FFmpeg's AVCOL_SPC_BT709, which PyAV does not name.


@contextmanager
def write_proxy(path: Path, frames_per_clip: int) -> Iterator[Callable[[Pixels], None]]:
    """Yields a function that takes each RGB frame in turn. The first one sets the size."""
    fps = Fraction(frames_per_clip, CLIP_SECONDS)
    # A keyframe starts every clip and nothing else, and no frame refers to a later one.
    x264 = f"keyint={frames_per_clip}:scenecut=0:bframes=0"
    with av.open(f"file:{path}", "w", format="mp4") as container:
        stream = container.add_stream(
            "libx264", fps, options={"crf": "26", "preset": "veryfast", "x264-params": x264}
        )
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.thread_count = 1
        codec.pix_fmt = "yuv420p"
        codec.colorspace = _BT709_MATRIX
        codec.color_range = ColorRange.MPEG
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.BT709
        converter = VideoReformatter()
        written = 0

        def write(pixels: Pixels) -> None:
            nonlocal written
            if not written:
                codec.height, codec.width, _ = pixels.shape
            frame = converter.reformat(
                av.VideoFrame.from_ndarray(pixels, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
                threads=1,
            )
            frame.pts, frame.time_base = written, 1 / fps
            written += 1
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode(None))
