"""Read one stream's packets, with timestamps that run on where a recording's clock jumps."""

import contextlib
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from gtpsearch.gtp.errors import UnreadableError

_BROADCAST_FORMATS = ("mpeg", "mpegts")
_INDEXED_FORMATS = ("mov", "matroska")
_TS_PACKET_BYTES = (188, 192, 204)
_LONGEST_JUMP_SECONDS = 10
_PACKETS_BEFORE_JOIN = 3


class Packets:
    def __init__(self, container: InputContainer, stream: Stream) -> None:
        self._container, self._stream = container, stream
        self._format = container.format.name.partition(",")[0]
        self._tick_seconds = float(stream.time_base or 0)
        self.start_seconds = (container.start_time or 0) / av.time_base
        self.stated_seconds = (container.duration or 0) / av.time_base
        if self._format == "avi":  # FFmpeg shortens a cut-off AVI's duration to fit.
            self.stated_seconds = stream.frames * self._tick_seconds
        # A transport stream states no duration.
        self.damaged = self._format == "mpegts" and all(
            (container.size or 0) % size for size in _TS_PACKET_BYTES
        )
        self._shift, self._step, self._now = 0, 0, 0.0
        self._since_gap: int | None = None
        self._last: int | None = None
        self._due: int | None = None

    def seconds(self, packet: "av.Packet[Any]") -> float:
        """When it is shown, or if that is unknown, about when."""
        stamp = packet.dts if packet.pts is None else packet.pts
        return self._now if stamp is None else stamp * self._tick_seconds - self.start_seconds

    def approach(self, seconds: float) -> None:
        """Jump to a keyframe some way before a time, if that is far and the file has an index."""
        target = seconds - _LONGEST_JUMP_SECONDS
        if self._format in _INDEXED_FORMATS and target > self._now + _LONGEST_JUMP_SECONDS:
            with contextlib.suppress(av.FFmpegError):
                self._container.seek(int((target + self.start_seconds) * av.time_base))

    def __iter__(self) -> Iterator["av.Packet[Any]"]:
        """All streams are read, since the stated duration is that of the longest."""
        end = 0.0
        try:
            for packet in self._container.demux():
                if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, (start + (packet.duration or 0)) * float(packet.time_base or 0))
                if packet.size and packet.stream_index == self._stream.index:
                    self._note_damage(packet)
                    self._mend_clock(packet)
                    self._now = self.seconds(packet)
                    yield packet
        except OSError as error:
            raise UnreadableError(error) from error
        except av.FFmpegError:
            self.damaged = True
        except IndexError:  # PyAV, after the last packet, if a stream first appeared midway.
            pass
        self.damaged |= self._since_gap is not None
        self.damaged |= 0 < end < self.stated_seconds - 1 - self._step * self._tick_seconds

    def _note_damage(self, packet: "av.Packet[Any]") -> None:
        """Where transport streams were joined, their counters jump just before a keyframe."""
        if self._since_gap is not None:
            self.damaged |= self._since_gap >= _PACKETS_BEFORE_JOIN
            self._since_gap = None if packet.is_keyframe else self._since_gap + 1
        if packet.is_corrupt:
            self.damaged |= self._format != "mpegts"
            self._since_gap = 0

    def _mend_clock(self, packet: "av.Packet[Any]") -> None:
        """It restarts in recordings that were joined. Elsewhere, a leap forwards is a pause."""
        if packet.dts is not None:
            jump = 0 if self._due is None else packet.dts + self._shift - self._due
            seconds = jump * self._tick_seconds
            if self._format in _BROADCAST_FORMATS:
                jumped = not -1 < seconds < _LONGEST_JUMP_SECONDS
            else:
                jumped = self._format not in _INDEXED_FORMATS and seconds < -_LONGEST_JUMP_SECONDS
            self._shift -= jump * jumped
            packet.dts += self._shift
            if self._last is not None and not jumped:
                self._step = packet.dts - self._last
            self._last, self._due = packet.dts, packet.dts + (packet.duration or self._step)
        if packet.pts is not None:
            packet.pts += self._shift
