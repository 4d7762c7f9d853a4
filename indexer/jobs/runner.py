"""Start or join Ray, and see each job through to a result, whatever its decoder or node does."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ray

from gtpsearch.gtp.errors import ModelError, VideoError
from gtpsearch.indexer.jobs.guard import is_overloaded
from gtpsearch.indexer.jobs.messages import Event, Failed, Job, Setup
from gtpsearch.indexer.jobs.nodes import Lease, Nodes, pinned_to
from gtpsearch.indexer.jobs.start import start_here
from gtpsearch.indexer.jobs.workers import Piece, video_task
from gtpsearch.indexer.sources.files import pieces_of
from gtpsearch.indexer.sources.web.address import WebAddress

_CRASHES = 2  # Once may have been someone's `kill`, or a want of memory.
_ATTEMPTS = 6
_LOADING_MINUTES = 15  # A node may have to download the backbone.
_EVENTS_IN_FLIGHT = 8
_SECONDS_BETWEEN_CHECKS = 1


class RayRunner:
    def __init__(self, setup: Setup, home: Path, on_resize: Callable[[int], None]) -> None:
        self._shares_disk = setup.ray_address is None
        if self._shares_disk:
            setup = start_here(setup, home)
        else:
            ray.init(address=setup.ray_address, log_to_driver=False)
        self._nodes = Nodes(setup, on_resize)
        remote: Any = ray.remote
        self._task = remote(max_retries=0, _generator_backpressure_num_objects=_EVENTS_IN_FLIGHT)(
            video_task
        )
        self._stall_seconds, self._blobs = setup.stall_seconds, setup.blobs

    def run(self, job: Job) -> Iterator[Event]:
        sent, crashes = None, 0
        if not self._shares_disk and isinstance(job.source, Path):
            try:
                sent = [ray.put(data) for data in pieces_of(job.source)]
            except VideoError as error:
                yield Failed.of(error)
                return
        for attempt in range(1, _ATTEMPTS + 1):
            with self._nodes.lease() as lease:
                try:
                    yield from self._attempt(job, lease, sent, is_first=attempt == 1)
                    return
                except ray.exceptions.RayError as error:
                    cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
                if not isinstance(cause, ray.exceptions.RayError):
                    yield Failed.of(cause)
                    return
                lost = self._nodes.drop_if_lost(lease)
            crashes += isinstance(cause, ray.exceptions.WorkerCrashedError) and not lost
            if crashes == _CRASHES:
                yield Failed("the decoder crashed")
                return
            if attempt == _ATTEMPTS:
                raise cause

    def _attempt(
        self, job: Job, lease: Lease, sent: list[Any] | None, *, is_first: bool
    ) -> Iterator[Event]:
        shutil.rmtree(job.folder, ignore_errors=True)
        task = self._task.options(**pinned_to(lease.node.id))
        events = task.remote(job, lease.models, self._shares_disk, sent, self._blobs)
        # The time that the models take to load is not the decoder's.
        loading = [
            actor.__ray_ready__.remote() for actor in (lease.node.head, *lease.lender.actors)
        ]
        try:
            ray.get(loading, timeout=60 * _LOADING_MINUTES)
        except ray.exceptions.GetTimeoutError:
            raise ModelError(
                f"A node did not load the models in {_LOADING_MINUTES} minutes. If another job "
                "holds its GPUs, wait for that, or use --device cpu."
            ) from None
        while self._has_news(events, lease):
            if (waiting := next(events, None)) is None:
                return
            if isinstance(event := ray.get(waiting), Piece):
                job.folder.mkdir(parents=True, exist_ok=True)
                with (job.folder / event.name).open("ab") as file:
                    file.write(event.data)
            else:
                yield event
        ray.cancel(events, force=True, recursive=False)
        if not (lease.node.answers() and lease.lender.answers()):
            raise ray.exceptions.NodeDiedError("A node stopped answering.")
        if is_first and not self._shares_disk:  # Its link may have been down until just now.
            raise ray.exceptions.NodeDiedError("A node was silent.")
        on_the_web = isinstance(job.source, WebAddress)  # Its server may do better next time.
        culprit = "the server or the decoder" if on_the_web else "the decoder"
        reason = f"{culprit} made no progress for {self._stall_seconds:g} s"
        if self._shares_disk and is_overloaded():
            yield Failed(f"{reason}, on a machine that is overloaded", lasting=False)
        else:
            yield Failed(reason, lasting=not on_the_web)

    def _has_news(self, events: Any, lease: Lease) -> bool:
        """Within the stall time. Ray fails no task for minutes if its node just goes silent."""
        deadline = time.monotonic() + self._stall_seconds
        while not ray.wait([events], timeout=_SECONDS_BETWEEN_CHECKS)[0]:
            if self._nodes.is_gone(lease.node):
                ray.cancel(events, force=True, recursive=False)
                raise ray.exceptions.NodeDiedError("A node was lost.")
            if time.monotonic() > deadline:
                return False
        return True
