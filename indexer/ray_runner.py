"""Start Ray and its actors, and see each job through to a result, whatever its decoder does."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray

from gtpsearch.indexer.job import Event, Failed, Job, Setup
from gtpsearch.indexer.ray_guard import require_guard
from gtpsearch.indexer.ray_pool import usable_cores
from gtpsearch.indexer.ray_tasks import BackboneActor, HeadActor, video_task

_MAX_ACTORS = 4
# Ray would reserve 30% of the memory. Only a few batches of pictures are ever in flight.
_OBJECT_STORE_BYTES = 256 * 2**20


class RayRunner:
    def __init__(self, setup: Setup, home: Path) -> None:
        require_guard()
        cores = usable_cores()
        os.environ["RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"] = "0"  # Leave GPUs visible to the actor.
        ray.init(
            address="local",
            num_cpus=cores,
            num_gpus=0,
            resources={"TPU": 0},  # Ray asks a metadata address about any TPU that it finds.
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            log_to_driver=False,
            _temp_dir=str(home),
        )
        remote: Any = ray.remote(num_cpus=0)
        count = min(cores, _MAX_ACTORS) if setup.device == "cpu" else 1
        backbone = remote(BackboneActor)
        self._backbones = [backbone.remote(setup, cores // count) for _ in range(count)]
        self._head = remote(HeadActor).remote(setup)
        self._task = remote(video_task).options(max_retries=0)
        self._stall_seconds = setup.stall_seconds

    def run(self, job: Job) -> Iterator[Event]:
        for _ in range(2):  # Once may have been someone's `kill`, or a want of memory.
            try:
                yield from self._attempt(job)
            except ray.exceptions.WorkerCrashedError:
                continue
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, OSError | ray.exceptions.RayError):
                    raise error.cause from None
                yield Failed(job, f"cannot be decoded ({error.cause})")
            return
        yield Failed(job, "the decoder crashed")

    def _attempt(self, job: Job) -> Iterator[Event]:
        events = self._task.remote(job, self._backbones, self._head)
        # The time that the models take to load is not the decoder's.
        ray.get([actor.__ray_ready__.remote() for actor in (*self._backbones, self._head)])
        while ray.wait([events], timeout=self._stall_seconds)[0]:
            if (event := next(events, None)) is None:
                return
            yield ray.get(event)
        ray.cancel(events, force=True, recursive=False)
        yield Failed(job, f"the decoder made no progress for {self._stall_seconds:g} s")
