"""Details: what a video file says about itself: its title, its date and its subtitle streams."""

import contextlib
from collections.abc import Generator
from datetime import datetime

import av
from av.container import InputContainer
from av.subtitles.subtitle import AssSubtitle

from gtpsearch.indexer.analyses.base import Analysis, Steps, Work
from gtpsearch.indexer.lines import Line, tidy
from gtpsearch.indexer.media.decode import open_container
from gtpsearch.indexer.media.sound import sound_stream
from gtpsearch.indexer.media.subtitles import embedded_lines
from gtpsearch.indexer.outputs import Output

# An edit or a conversion renews creation_time, and leaves the others.
_DATE_TAGS = ("com.apple.quicktime.creationdate", "date_recorded", "date", "creation_time")
_UNSET_YEARS = (1904, 1970)  # Where the containers' clocks start.


class Details(Analysis):
    kind = "details"
    failure_prefix = "its tags and subtitles were not read: "

    def compute(self, work: Work) -> Steps:
        with open_container(work.input) as container:
            tags = {name.lower(): value for name, value in container.metadata.items()}
            tracks = [[Line("title", tags.get("title", ""))], *(yield from _subtitles(container))]
            return Output(
                {"has_sound": sound_stream(container) is not None, "recorded": _recorded(tags)},
                [lines for track in tracks if (lines := tidy(track))],
            )


def _recorded(tags: dict[str, str]) -> float | None:
    for name in _DATE_TAGS:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            text = tags.get(name, "")
            whole = text + "0000-01-01"[len(text) :] if len(text) in (4, 7) else text  # As in 2019.
            if (time := datetime.fromisoformat(whole)).year not in _UNSET_YEARS:
                return time.timestamp()
    return None


def _subtitles(container: InputContainer) -> Generator[float, None, list[list[Line]]]:
    """As far as they can be read. Subtitles that are pictures are left out."""
    streams = {
        stream.index: stream
        for stream in container.streams.subtitles
        if stream.codec_context and stream.codec_context.codec.text_sub
    }
    tracks: dict[int, list[Line]] = {number: [] for number in streams}
    origin = (container.start_time or 0) / av.time_base
    with contextlib.suppress(av.FFmpegError, IndexError):
        for packet in container.demux() if streams else ():  # All, so that no wait is long.
            yield 1.0
            if packet.stream_index not in streams or packet.pts is None or not packet.time_base:
                continue
            start = float(packet.pts * packet.time_base) - origin
            end = start + float((packet.duration or 0) * packet.time_base)
            with contextlib.suppress(av.FFmpegError):
                for part in streams[packet.stream_index].decode(packet):
                    if isinstance(part, AssSubtitle):
                        tracks[packet.stream_index] += embedded_lines(part.ass, start, end)
    return list(tracks.values())
