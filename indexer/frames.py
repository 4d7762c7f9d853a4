"""Decode a container's video stream, and place its frames on the timeline that a player shows.

Nothing here seeks: some files that play from the start decode to garbage after a seek.
"""

import contextlib
from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer
from av.stream import Disposition

from gtpsearch.gtp.errors import UnreadableError, VideoError
from gtpsearch.indexer.pixels import HD_SHORT_SIDE

MAX_DURATION_SECONDS = 48 * 3600
MAX_PIXELS = 8192 * 8192

_BROADCAST_FORMATS = ("mpeg", "mpegts")
_LONGEST_BROADCAST_GAP_SECONDS = 10
_LONGEST_SKIP_SECONDS = Fraction(13, 100)
_PICTURE_CODECS = ("bmp", "mjpeg", "png")
_TS_PACKET_BYTES = (188, 192, 204)
_SKIPPING_CODECS = ("h264", "hevc")
_PIXELS_OF_ALL_THREADS = 4 * 3840 * 2160  # Each thread holds frames of its own.


class Frames:
    """Unless `exact`, HD frames that no other frame needs are left undecoded.

    That nearly halves the work. The frame before such a one shows for at most 0.13 s longer.
    """

    def __init__(self, container: InputContainer, *, exact: bool) -> None:
        self._container = container
        self.stream = _main_stream(container)
        self.fps = self.stream.guessed_rate or Fraction(25)
        self.stated_seconds = (container.duration or 0) / av.time_base
        self.damaged = False
        """Whether some of the file is cut off or could not be decoded."""
        self._time_base = self.stream.time_base or 1 / self.fps

        codec = self.stream.codec_context
        if (pixels := codec.width * codec.height) > MAX_PIXELS:
            raise VideoError(
                f"has frames of {codec.width}x{codec.height}; the limit is the area of 8192x8192"
            )
        stream_seconds = (self.stream.duration or 0) * self._time_base
        _check_duration(
            stream_seconds or self.stated_seconds - (container.start_time or 0) / av.time_base
        )
        if container.format.name == "avi":  # FFmpeg shortens a cut-off AVI's duration to fit.
            self.stated_seconds = float(self.stream.frames * self._time_base)
        if container.format.name == "mpegts":  # It states no duration.
            self.damaged = all((container.size or 0) % size for size in _TS_PACKET_BYTES)
        codec.options = {"max_pixels": str(MAX_PIXELS)}  # The size can change midway.
        codec.thread_type = "AUTO"
        hd = min(codec.width, codec.height) >= HD_SHORT_SIDE
        codec.thread_count = max(1, min(4, _PIXELS_OF_ALL_THREADS // pixels)) if hd else 1
        self._may_skip = hd and not exact and codec.name in _SKIPPING_CODECS

    def __iter__(self) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        """Each frame with the time at which it leaves the screen: it holds over any gap."""
        start = self._container.start_time
        origin = Fraction(start or 0, av.time_base)
        may_jump = self._container.format.name in _BROADCAST_FORMATS
        shown, shown_at, due = None, Fraction(0), Fraction(0)
        for frame in self._decoded():
            time = due if frame.pts is None else frame.pts * self._time_base - origin
            if shown is None and start is None:
                origin, time = time, Fraction(0)
            if shown is not None:
                # The clock restarted, as it does in recordings that were joined.
                if time < shown_at - 1 or (
                    may_jump and time > due + _LONGEST_BROADCAST_GAP_SECONDS
                ):
                    origin -= due - time
                    time = due
                time = max(time, shown_at)
                _check_duration(time)
                yield shown, time
            shown, shown_at = frame, time
            due = time + (frame.duration * self._time_base or 1 / self.fps)
        if shown is not None:
            yield shown, min(due, Fraction(MAX_DURATION_SECONDS))

    def _decoded(self) -> Iterator[av.VideoFrame]:
        latest: int | None = None
        for packet in self._packets():
            if self._may_skip and packet.pts is not None:
                latest = packet.pts if latest is None else max(latest, packet.pts)
                soon_replaced = 0 < (latest - packet.pts) * self._time_base < _LONGEST_SKIP_SECONDS
                self.stream.codec_context.skip_frame = "NONREF" if soon_replaced else "DEFAULT"
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                self.damaged = True
                continue
            self.damaged |= any(frame.is_corrupt for frame in frames)
            yield from frames
        with contextlib.suppress(av.FFmpegError):
            yield from self.stream.decode(None)

    def _packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        """All streams are read, since the stated duration is that of the longest."""
        end = 0.0
        try:
            for packet in self._container.demux():
                if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, (start + (packet.duration or 0)) * float(packet.time_base or 0))
                if packet.size and packet.stream_index == self.stream.index:
                    self.damaged |= packet.is_corrupt
                    yield packet  # type: ignore[misc]
        except OSError as error:
            raise UnreadableError(error) from error
        except av.FFmpegError:
            self.damaged = True
        self.damaged |= 0 < end < self.stated_seconds - max(1.0, float(2 / self.fps))


def _main_stream(container: InputContainer) -> av.VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise VideoError("has no video stream")
    # Some muxers write cover art as an ordinary stream of one frame.
    stream = max(
        streams,
        key=lambda s: (
            s.frames != 1,
            s.codec_context is None or s.codec_context.name not in _PICTURE_CODECS,
            bool(s.disposition & Disposition.default),
        ),
    )
    if stream.codec_context is None:
        raise VideoError("its video codec is not supported")
    return stream


def _check_duration(seconds: float | Fraction) -> None:
    if seconds > MAX_DURATION_SECONDS:
        raise VideoError(f"is longer than the limit of {MAX_DURATION_SECONDS // 3600} hours")
