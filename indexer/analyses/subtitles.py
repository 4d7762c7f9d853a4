"""Subtitles: the lines of a file that lies beside a video."""

import re
from dataclasses import replace

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.timeline import clock
from gtpsearch.indexer.analyses.base import Analysis, Reads, Steps, Work
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.decode import open_source
from gtpsearch.indexer.media.frames import main_stream
from gtpsearch.indexer.media.subtitles.files import SUBTITLE_SUFFIXES, read_subtitles
from gtpsearch.indexer.outputs import OUR_CODE, Output
from gtpsearch.indexer.sources.locations import Location

_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)[:;.](\d{1,3})")


class Subtitles(Analysis):
    """The `encoding` is for files that are not Unicode."""

    kind = "subtitles"
    revision = 2
    reads = Reads.SIDE_FILE
    suffixes = SUBTITLE_SUFFIXES

    def __init__(self, encoding: str | None = None) -> None:
        self._encoding = encoding
        self.maker = OUR_CODE if encoding is None else f"{OUR_CODE}, {encoding}"

    def accepts(self, maker: str) -> bool:
        return self._encoding is None or maker == self.maker

    def compute(self, work: Work) -> Steps:
        lines = read_subtitles(work.input.read_bytes(), self._encoding)
        yield 1.0
        inside = _inside(lines, 0, work.duration_seconds)
        if len(inside) < len(lines) and work.beside is not None:
            # An editor times its subtitles from the video's timecode.
            shifted = _inside(lines, _timecode_seconds(work.beside), work.duration_seconds)
            inside = max(inside, shifted, key=len)
        if lines and not inside:
            raise InputError(
                f"its first line is at {clock(lines[0].start or 0)}, and the video ends at "
                f"{clock(work.duration_seconds)}"
            )
        return Output(tracks=[inside])


def _inside(lines: list[Line], origin: float, duration_seconds: float) -> list[Line]:
    moved = ((line, (line.start or 0) - origin, (line.end or 0) - origin) for line in lines)
    return [
        replace(line, start=round(max(0, start), 3), end=round(end, 3))
        for line, start, end in moved
        if end >= 0 and start < duration_seconds
    ]


def _timecode_seconds(video: Location) -> float:
    try:
        with open_source(video) as container:
            fps = round(main_stream(container).guessed_rate or 25) or 1
            tags = [one.metadata for one in (container, *container.streams)]
    except OSError as error:
        raise UnreadableError(error) from error
    stated = (value for some in tags for name, value in some.items() if name.lower() == "timecode")
    if found := _TIMECODE.fullmatch(next(stated, "")):
        hours, minutes, seconds, frames = map(int, found.groups())
        return 3600 * hours + 60 * minutes + seconds + frames / fps
    return 0
