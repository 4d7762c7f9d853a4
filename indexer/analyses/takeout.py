"""Takeout: the date in the file that Google Photos exports beside a video."""

from gtpsearch.indexer.analyses.base import Analysis, Reads, Steps, Work
from gtpsearch.indexer.dates import date_in_takeout
from gtpsearch.indexer.outputs import TAKEOUT, Output


class Takeout(Analysis):
    kind = TAKEOUT
    reads = Reads.SIDE_FILE
    suffixes = frozenset({".json"})

    def compute(self, work: Work) -> Steps:
        yield 1.0
        return Output(recorded=date_in_takeout(work.input.read_bytes()))
