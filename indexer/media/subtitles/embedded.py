"""Read the subtitle streams of a video file, and the CEA-608 captions inside its pictures."""

import contextlib
import io
import itertools
import re
import struct
from collections.abc import Generator, Iterator

import av
from av.container import InputContainer
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.frames import main_stream
from gtpsearch.indexer.media.packets import Packets
from gtpsearch.indexer.media.subtitles.cues import Cue, lines_of

Tracks = Generator[float, None, list[list[Line]]]
"""Yields only to show that it has not stalled."""

_CAPTIONED_CODECS = ("h264", "hevc", "mpeg2video")
_PROBE_SECONDS = 30  # A captioned stream has filler while nobody speaks.
# ATSC A/53: a mark, a byte that ends in a count, a spare byte, and so many groups of three bytes.
_CAPTION_DATA = re.compile(b"GA94\x03(.).", re.DOTALL)
_FIRST_FIELD, _FILLER, _CLEAR_SCREEN = 0b100, b"\x80\x80", b"\xfc\x94\x2c"
_RCWT_HEADER = b"\xcc\xcc\xed\xcc\x00\x50\x00\x01\x00\x00\x00"


def subtitle_streams(container: InputContainer) -> Tracks:
    """As far as they can be read. Subtitles that are pictures are left out."""
    decoders = {
        stream.index: codec
        for stream in container.streams.subtitles
        if isinstance(codec := stream.codec_context, SubtitleCodecContext) and codec.codec.text_sub
    }
    tracks: dict[int, list[Cue]] = {number: [] for number in decoders}
    origin = (container.start_time or 0) / av.time_base if container.streams.video else 0
    with contextlib.suppress(av.FFmpegError, IndexError):
        for packet in container.demux() if decoders else ():  # All, so that no wait is long.
            yield 1.0
            if packet.stream_index in decoders and packet.pts is not None:
                tracks[packet.stream_index] += _cues(decoders[packet.stream_index], packet, origin)
    return list(map(lines_of, tracks.values()))


def captions(container: InputContainer) -> Tracks:
    """No picture is decoded. FFmpeg's reader of raw captions (RCWT) does the rest."""
    stream = main_stream(container)
    packets, is_captioned = Packets(container, stream), False
    timed: list[tuple[float, bytes]] = []
    for packet in packets if stream.codec_context.name in _CAPTIONED_CODECS else ():
        yield 1.0
        seconds, groups = packets.seconds(packet), list(_groups(bytes(packet)))
        if not (is_captioned := is_captioned or bool(groups)) and seconds > _PROBE_SECONDS:
            break
        timed += ((seconds, g) for g in groups if g[0] & 7 == _FIRST_FIELD and g[1:] != _FILLER)
    if not timed:
        return []
    timed.sort(key=lambda one: one[0])  # Packets do not come in the order of showing.
    timed.append((max(timed[-1][0], packets.seconds(packet)), _CLEAR_SCREEN))
    blocks = (struct.pack("<qH3s", round(1000 * max(0, at)), 1, group) for at, group in timed)
    with av.open(io.BytesIO(b"".join(itertools.chain([_RCWT_HEADER], blocks))), "r", "rcwt") as raw:
        return (yield from subtitle_streams(raw))


def _groups(content: bytes) -> Iterator[bytes]:
    for found in _CAPTION_DATA.finditer(content):
        data = content[found.end() : found.end() + 3 * (found[1][0] & 31)]
        yield from (data[at : at + 3] for at in range(0, len(data) - 2, 3))


def _cues(
    decoder: SubtitleCodecContext, packet: "av.Packet[av.stream.Stream]", origin: float
) -> list[Cue]:
    """FFmpeg gives text of every format as ASS events, whose ninth field is the text."""
    try:
        shown = decoder.decode2(packet)
    except av.FFmpegError:
        return []
    if shown is None or packet.pts is None or not packet.time_base:
        return []
    start = float(packet.pts * packet.time_base)
    end = start + float((packet.duration or 0) * packet.time_base)
    if decoder.name == "cc_dec":  # It gives each screen only when that is cleared.
        start, end = shown.pts / av.time_base, start
    texts = (part.ass.decode(errors="replace") for part in shown if isinstance(part, AssSubtitle))
    return [Cue(start - origin, end - origin, text.split(",", 8)[-1]) for text in texts]
