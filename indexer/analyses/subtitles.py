"""Subtitles: the lines of a file that lies beside a video."""

from gtpsearch.indexer.analyses.base import Analysis, Reads, Steps, Work
from gtpsearch.indexer.media.subtitles import SUBTITLE_SUFFIXES, read_subtitles
from gtpsearch.indexer.outputs import Output


class Subtitles(Analysis):
    kind = "subtitles"
    reads = Reads.SIDE_FILE
    suffixes = SUBTITLE_SUFFIXES

    def compute(self, work: Work) -> Steps:
        lines = read_subtitles(work.input.read_bytes())
        yield 1.0
        return Output(
            tracks=[[line for line in lines if (line.start or 0) < work.duration_seconds]]
        )
