"""Subtitles: the lines of a file that lies beside a video."""

from dataclasses import replace
from fractions import Fraction

from gtpsearch.gtp.errors import InputError, UnreadableError
from gtpsearch.gtp.timeline import clock
from gtpsearch.indexer.analyses.base import Analysis, Reads, Steps, Work
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.decode import open_source
from gtpsearch.indexer.media.frames import main_stream
from gtpsearch.indexer.media.subtitles.files import SUBTITLE_SUFFIXES, read_subtitles
from gtpsearch.indexer.media.timecode import FirstFrame, Timecode
from gtpsearch.indexer.outputs import OUR_CODE, Output
from gtpsearch.indexer.sources.locations import Location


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
            fps = main_stream(container).guessed_rate or Fraction(25)
            timecode = Timecode.parse(FirstFrame.of(container).timecode, fps)
    except OSError as error:
        raise UnreadableError(error) from error
    return 0 if timecode is None else timecode.label_seconds
