"""Carry out a job's analyses, in a Ray worker or in the indexer's own process."""

import hashlib
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import av

from gtpsearch.gtp.errors import StoreError, UnreadableError, VideoError
from gtpsearch.gtp.files import short_id
from gtpsearch.gtp.head.runner import HeadRunner
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.devices import CPU
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.analyses.base import Models, Work
from gtpsearch.indexer.jobs.messages import Advanced, Analysed, AnalysisJob
from gtpsearch.indexer.media.decode import stated_seconds
from gtpsearch.indexer.sources.files import pieces_of
from gtpsearch.indexer.store.blobs import Blobs
from gtpsearch.indexer.store.uploads import Upload

_SECONDS_BETWEEN_EVENTS = 0.5


def analyse(job: AnalysisJob, source: Path, models: Models) -> Iterator[Advanced | Analysed]:
    """`source` has the job's input on this machine."""
    job.folder.mkdir(parents=True, exist_ok=True)
    work = Work(source, job.folder, models, job.duration_seconds, job.stills, job.beside)
    outputs = []
    naming = _Naming(source) if job.identifies else None

    def shares() -> Iterator[float]:
        for analysis in job.analyses:
            outputs.append((yield from analysis.compute(work)))
        yield 1.0

    told, seconds = time.monotonic(), job.duration_seconds
    try:
        for share in naming.beside(shares()) if naming else shares():
            if time.monotonic() - told > _SECONDS_BETWEEN_EVENTS:
                yield Advanced(share, seconds := seconds or stated_seconds(source))
                told = time.monotonic()
    except av.FFmpegError as error:
        if isinstance(error, OSError | MemoryError):
            raise
        raise VideoError(f"cannot be decoded ({error})") from error
    yield Analysed(outputs, naming.video_id if naming else None)


def uploading(
    events: Iterator[Advanced | Analysed], folder: Path, blobs: Blobs
) -> Iterator[Advanced | Analysed]:
    """Events go on during the upload, so that a slow blob store is not blamed on the video."""
    for event in events:
        if isinstance(event, Advanced) or not event.files:
            yield event
            continue
        with ThreadPoolExecutor(1) as thread:
            upload = thread.submit(Upload.send, blobs, folder, event.files)
            while not wait([upload], _SECONDS_BETWEEN_EVENTS).done:
                yield Advanced(1)
        if isinstance(error := upload.exception(), StoreError):
            raise StoreError(
                f"{' '.join(str(error).split())} That was the worker on {socket.gethostname()}. "
                "Every node needs to reach the blob store, with credentials that let it write."
            )
        yield replace(event, upload=upload.result())


class _Naming:
    """Hashes a file in step with the work on it, so that the disk is read only once."""

    def __init__(self, path: Path) -> None:
        self._path, self._digest = path, hashlib.sha256()

    @property
    def video_id(self) -> str:
        return short_id(self._digest.hexdigest())

    def beside(self, shares: Iterator[float]) -> Iterator[float]:
        """Passes the shares on. Once one is 1, all of the file has been hashed."""
        pieces, hashed, size = pieces_of(self._path), 0, self._size()
        for share in shares:
            while hashed < share * size and (piece := next(pieces, b"")):
                self._digest.update(piece)
                hashed += len(piece)
                yield share
            yield share

    def _size(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError as error:
            raise UnreadableError(error) from error


class LocalModels:
    """For the analyses that need no Ray. They may use the head, and no other model."""

    def __init__(self, head: Path) -> None:
        self._head_file = head

    def encode(self, features: Halves) -> Halves:
        return self._head.encode_video(features)

    @cached_property
    def _head(self) -> HeadRunner:
        return open_head(self._head_file, CPU)
