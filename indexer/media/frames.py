"""Decode a container's video stream, and place its frames on the timeline that a player shows."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.timeline import FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.media.framing import Framing
from gtpsearch.indexer.media.packets import Packets
from gtpsearch.indexer.media.pixels import HD_SHORT_SIDE

# Matroska rounds timestamps to milliseconds, which must not move a frame past a clip's start.
ROUNDING_SECONDS = Fraction(str(FRAME_TOLERANCE_SECONDS))
MAX_DURATION_SECONDS = 48 * 3600
MAX_PIXELS = 8192 * 8192
NO_FRAME = "has no frame that can be decoded"

_MAX_HELD_PACKETS = 1000
_LONGEST_SKIP_SECONDS = Fraction(13, 100)
_PICTURE_CODECS = ("bmp", "mjpeg", "png")
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own leave transparency out.
_SKIPPING_CODECS = ("h264", "hevc")
_UNFILTERED_SHORT_SIDE = 2160  # The edges of blocks vanish when so large a frame is scaled down.
_PIXELS_OF_ALL_THREADS = 4 * 3840 * 2160  # Each thread holds frames of its own.


class Frames:
    """Unless `exact`, HD frames that no other frame needs are left undecoded.

    That nearly halves the work. The frame before such a one shows for at most 0.13 s longer.
    """

    def __init__(self, container: InputContainer, *, exact: bool) -> None:
        self._container = container
        self.stream = main_stream(container)
        self.framing = Framing(self.stream)
        self.fps = self.stream.guessed_rate or Fraction(25)
        self.packets = Packets(container, self.stream)
        self.stated_seconds = self.packets.stated_seconds
        self._undecodable = False
        self._wanted_from = 0.0
        self.time_base = self.stream.time_base or 1 / self.fps

        self.codec = codec = _decoder(self.stream)
        if (pixels := codec.width * codec.height) > MAX_PIXELS:
            raise VideoError(
                f"has frames of {codec.width}x{codec.height}; the limit is the area of 8192x8192"
            )
        stream_seconds = (self.stream.duration or 0) * self.time_base
        check_duration(stream_seconds or self.stated_seconds - self.packets.start_seconds)
        codec.options = {"max_pixels": str(MAX_PIXELS)}  # The size can change midway.
        if not exact and min(codec.width, codec.height) >= _UNFILTERED_SHORT_SIDE:
            codec.options |= {"skip_loop_filter": "all"}
        codec.thread_type = "AUTO"
        self.is_hd = hd = min(codec.width, codec.height) >= HD_SHORT_SIDE
        codec.thread_count = max(1, min(4, _PIXELS_OF_ALL_THREADS // pixels)) if hd else 1
        # AVI times packets, not frames. A reordered frame is due when the decoder hands it over.
        self.is_avi = container.format.name == "avi"
        self._may_skip = hd and not exact and codec.name in _SKIPPING_CODECS and not self.is_avi
        start = None if self.is_avi else container.start_time
        self.origin = None if start is None else Fraction(start, av.time_base)
        """Where the timeline starts. If that is unknown, it starts with the first frame."""
        self.latest_start = Fraction(0)
        """When the frame that was yielded last comes on the screen."""

    @property
    def damaged(self) -> bool:
        """Whether some of the file is cut off or could not be decoded."""
        return self._undecodable or self.packets.damaged

    @property
    def skipped_seconds(self) -> float:
        """The longest that a frame may stay on in place of others."""
        return float(_LONGEST_SKIP_SECONDS) * self._may_skip

    def __iter__(self) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        """Each frame with the time at which it leaves the screen: it holds over any gap."""
        origin = self.origin or Fraction(0)
        shown, shown_at, due = None, Fraction(0), Fraction(0)
        for frame in self._decoded():
            stamp = frame.dts if self.is_avi else frame.pts
            time = due if stamp is None else stamp * self.time_base - origin
            if shown is not None:
                time = max(time, shown_at)
                check_duration(time)
                self.latest_start = shown_at
                yield shown, time
            elif self.origin is None:
                origin, time = time, Fraction(0)
            shown, shown_at = frame, time
            due = time + (frame.duration * self.time_base or 1 / self.fps)
        if shown is not None:
            self.latest_start = shown_at
            yield shown, min(due, Fraction(MAX_DURATION_SECONDS))

    @staticmethod
    def first(shown: Iterator[tuple[av.VideoFrame, Fraction]]) -> tuple[av.VideoFrame, Fraction]:
        if (found := next(shown, None)) is None:
            raise VideoError(NO_FRAME)
        return found

    def skip_to(self, seconds: float) -> None:
        """Frames that leave the screen before then may be left out.

        Call it after the first frame: some files decode to garbage unless their start was read.
        """
        if self._container.start_time is not None:  # Else packets cannot be placed.
            self._wanted_from = seconds
            self.packets.approach(seconds)

    def decode(
        self, packet: "av.Packet[Any] | None", *, skippable: bool = False
    ) -> list[av.VideoFrame]:
        """None gives the last frames. A `skippable` one is left out if no other needs it."""
        if self._may_skip:
            self.codec.skip_frame = "NONREF" if skippable else "DEFAULT"
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            self._undecodable |= packet is not None
            return []
        self._undecodable |= packet is not None and any(frame.is_corrupt for frame in frames)
        self.framing.follow(frames)
        return frames

    def _decoded(self) -> Iterator[av.VideoFrame]:
        latest: int | None = None
        for packet in self._needed_packets():
            soon_replaced = False
            if self._may_skip and packet.pts is not None:
                latest = packet.pts if latest is None else max(latest, packet.pts)
                soon_replaced = 0 < (latest - packet.pts) * self.time_base < _LONGEST_SKIP_SECONDS
            yield from self.decode(packet, skippable=soon_replaced)
        yield from self.decode(None)

    def _needed_packets(self) -> Iterator["av.Packet[Any]"]:
        """Of those too early, the last two groups: one group may lean on the one before."""
        groups: list[list[av.Packet[Any]]] = [[]]
        for packet in self.packets:
            early = self._wanted_from > 0 and self.packets.seconds(packet) < self._wanted_from
            if early and packet.is_keyframe:
                groups.append([])
                if len(groups) > 2:
                    del groups[0]
                    self.codec.flush_buffers()
            groups[-1].append(packet)
            if not early or len(groups[-1]) > _MAX_HELD_PACKETS:
                held, groups = groups, [[]]
                yield from (one for group in held for one in group)
        yield from (one for group in groups for one in group)


def _decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    own, tags = stream.codec_context, {name.lower(): v for name, v in stream.metadata.items()}
    if tags.get("alpha_mode") != "1" or _ALPHA_DECODERS.get(own.name) not in av.codecs_available:
        return own
    decoder = av.CodecContext.create(_ALPHA_DECODERS[own.name], "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.width, decoder.height = own.width, own.height
    return decoder


def main_stream(container: InputContainer) -> av.VideoStream:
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


def check_duration(seconds: float | Fraction) -> None:
    if seconds > MAX_DURATION_SECONDS:
        raise VideoError(f"is longer than the limit of {MAX_DURATION_SECONDS // 3600} hours")
