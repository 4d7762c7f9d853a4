"""Carry out a job's analyses, in a Ray worker or in the indexer's own process."""

import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import av

from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.head.runner import HeadRunner
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.devices import CPU
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.analyses.base import Models, Work
from gtpsearch.indexer.jobs.messages import Advanced, Analysed, AnalysisJob

_SECONDS_BETWEEN_EVENTS = 0.5


def analyse(job: AnalysisJob, source: Path, models: Models) -> Iterator[Advanced | Analysed]:
    """`source` has the job's input on this machine."""
    job.folder.mkdir(parents=True, exist_ok=True)
    work, outputs = Work(source, job.folder, models, job.duration_seconds), []

    def shares() -> Iterator[float]:
        for analysis in job.analyses:
            outputs.append((yield from analysis.compute(work)))

    told = time.monotonic()
    try:
        for share in shares():
            if time.monotonic() - told > _SECONDS_BETWEEN_EVENTS:
                yield Advanced(share)
                told = time.monotonic()
    except av.FFmpegError as error:
        if isinstance(error, OSError | MemoryError):
            raise
        raise VideoError(f"cannot be decoded ({error})") from error
    yield Analysed(outputs)


class LocalModels:
    """For the analyses that need no Ray. They may use the head, and no other model."""

    def __init__(self, head: Path) -> None:
        self._head_file = head

    def encode(self, features: Halves) -> Halves:
        return self._head.encode_video(features)

    @cached_property
    def _head(self) -> HeadRunner:
        return open_head(self._head_file, CPU)
