"""Write the same footage in any container, codec and colour system."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

QUIET = {"libx265": {"x265-params": "log-level=none"}, "libsvtav1": {"preset": "12"}}
# FFmpeg's number for each matrix, and its scaler's.
BT601, BT709, BT2020 = (6, Colorspace.ITU601), (1, Colorspace.ITU709), (9, Colorspace.BT2020)


def _in_a_thread(function):
    """As root, SVT-AV1 makes its caller's thread real-time. Later tests would starve each other."""

    @functools.wraps(function)
    def call(*arguments, **options):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments, **options).result()

    return call


@_in_a_thread
def encode(
    path,
    pictures,
    *,
    codec="libx264",
    rate=25,
    pixels="yuv420p",
    matrix=BT709,
    full_range=False,
    options=None,
    muxer=None,
    prepare=None,
    before=None,
):
    """`pictures` are RGB of 8 or 16 bits.

    `before` may add streams ahead of the video, and gives a function that writes them up to a time.
    """
    color_range = ColorRange.JPEG if full_range else ColorRange.MPEG
    with av.open(f"file:{path}", "w", container_options=muxer or {}) as container:
        mux_others = before(container) if before else lambda _: None
        stream = container.add_stream(codec, rate, options=QUIET.get(codec, {}) | (options or {}))
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = pixels, 0 if codec == "libsvtav1" else 1_500_000
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix[0], color_range
        if prepare:
            prepare(stream)
        for number, picture in enumerate(pictures):
            mux_others(number / rate)
            frame = av.VideoFrame.from_ndarray(
                picture, "rgb24" if picture.dtype == np.uint8 else "rgb48le"
            ).reformat(format=pixels, dst_colorspace=matrix[1], dst_color_range=color_range)
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        mux_others(math.inf)
    return path


def silence(seconds):
    return sound(np.zeros(8000 * seconds), 8000)


def quadrants(*colours, size=(160, 96)):
    """Four colours, in reading order."""
    grid = np.array(colours, np.uint8).reshape(2, 2, 3)
    return grid.repeat(size[1] // 2, 0).repeat(size[0] // 2, 1)


def colours_of(pixels):
    """The middle of each quadrant."""
    height, width, _ = pixels.shape
    return pixels[height // 4 :: height // 2, width // 4 :: width // 2].reshape(4, 3).astype(int)


def sound(samples, rate):
    """For `before`: a sound track of these samples."""

    def add(container):
        stream = container.add_stream("aac", rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        return lambda time: time or container.mux([*stream.encode(frame), *stream.encode(None)])

    return add


def subtitle_stream(codec, cues):
    """For `before`: cues of (start, end, payload), in the codec's own packet format."""

    def add(container):
        stream = container.add_mux_stream(codec)
        stream.time_base = Fraction(1, 1000)

        def write(time):
            for start, end, payload in cues if time == 0 else ():
                packet = av.Packet(payload)
                packet.stream, packet.time_base = stream, Fraction(1, 1000)
                packet.pts = packet.dts = 1000 * start
                packet.duration = 1000 * (end - start)
                container.mux(packet)

        return write

    return add


def tagged(**tags):
    """For `before`."""

    def add(container):
        container.metadata.update(tags)
        return lambda _: None

    return add
