"""Exports that run in the background, while clients ask how far they are."""

import contextlib
import secrets
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import HTTPException

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import cache_folder, delete_unless_open
from gtpsearch.integrations.http.library import Library, overloaded
from gtpsearch.query.cut import Cut
from gtpsearch.query.export import FILMS, export

MAX_FILM_SECONDS = 3600

_KEPT_SECONDS = 3600
_MOST_UNFINISHED, _MOST_KEPT = 8, 32


@dataclass(frozen=True)
class Order:
    cuts: Sequence[Cut]
    format: str
    name: str
    handles_seconds: float


@dataclass
class Job:
    """`outcome` gives the warnings."""

    order: Order
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    share_done: float = 0
    is_cancelled: bool = False
    outcome: "Future[list[str]]" = field(init=False)

    @property
    def path(self) -> Path:
        return _folder() / f"{self.id}.{self.order.format}"

    @property
    def is_expired(self) -> bool:
        return self.outcome.done() and not (self.outcome.exception() or self.path.exists())

    def advance(self, share: float) -> None:
        if self.is_cancelled or not threading.main_thread().is_alive():
            raise CancelledError
        self.share_done = share


class Exports:
    """Films are made one at a time. Timelines take no time, and do not wait for them."""

    def __init__(self, library: Library) -> None:
        self._library, self._lock = library, threading.Lock()
        self._jobs: dict[str, Job] = {}
        self._films, self._timelines = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def start(self, order: Order) -> Job:
        """Or give the same one that is under way."""
        seconds = sum(cut.end - cut.start + 2 * order.handles_seconds for cut in order.cuts)
        if order.format in FILMS and seconds > MAX_FILM_SECONDS:
            raise InputError(
                f"That would be {seconds / 60:.0f} minutes of film, and the server's limit is "
                f"{MAX_FILM_SECONDS // 60}. `gtpsearch collections export` has none."
            )
        with self._lock:
            self._tidy()
            unfinished = [job for job in self._jobs.values() if not job.outcome.done()]
            if same := next((job for job in unfinished if job.order == order), None):
                return same
            if len(unfinished) >= _MOST_UNFINISHED:
                raise overloaded()
            job, threads = Job(order), self._films if order.format in FILMS else self._timelines
            job.outcome = threads.submit(self._run, job)
            self._jobs[job.id] = job
            return job

    def job(self, job_id: str) -> Job:
        if (job := self._jobs.get(job_id)) is None or job.is_expired:
            raise HTTPException(404, "This export is no longer kept. Ask for it again.")
        return job

    def drop(self, job: Job) -> None:
        job.is_cancelled = True
        self._jobs.pop(job.id, None)
        job.outcome.add_done_callback(lambda _: delete_unless_open(job.path))

    def _run(self, job: Job) -> list[str]:
        job.advance(0)
        return export(
            self._library.store,
            job.order.cuts,
            job.path,
            job.order.format,
            name=job.order.name,
            handles_seconds=job.order.handles_seconds,
            progress=job.advance,
        )

    def _tidy(self) -> None:
        """Also of what a server that was stopped has left."""
        for job in [job for job in list(self._jobs.values()) if job.outcome.done()][:-_MOST_KEPT]:
            self.drop(job)
        for path in _folder().glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    delete_unless_open(path)


def _folder() -> Path:
    return cache_folder() / "exports"
