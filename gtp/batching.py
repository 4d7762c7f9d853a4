"""Run a model on whatever has arrived meanwhile, as one batch."""

import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Batcher(Generic[Item, Answer]):
    """One thread calls `run` with all the items that are waiting. A lone item never waits.

    The thread ends when there are none, so there is nothing to close.
    """

    def __init__(self, run: Callable[[Sequence[Item]], Sequence[Answer]], *, most: int) -> None:
        self._run, self._most = run, most
        self._waiting: deque[tuple[Item, Future[Answer]]] = deque()
        self._lock, self._working = threading.Lock(), False

    def submit(self, item: Item, max_waiting: float = math.inf) -> "Future[Answer]":
        """Raises queue.Full if `max_waiting` items already are."""
        future: Future[Answer] = Future()
        with self._lock:
            if len(self._waiting) >= max_waiting:
                raise queue.Full
            if not self._working:
                threading.Thread(target=self._work, name="gtpsearch-batches").start()
                self._working = True
            self._waiting.append((item, future))
        return future

    def _work(self) -> None:
        while batch := self._next_batch():
            if wanted := [pair for pair in batch if pair[1].set_running_or_notify_cancel()]:
                self._answer(wanted)

    def _next_batch(self) -> list[tuple[Item, "Future[Answer]"]]:
        with self._lock:
            batch = self._take()
            self._working = bool(batch)
            return batch

    def _take(self) -> list[tuple[Item, "Future[Answer]"]]:
        """Called with the lock held. It may give nothing only if it leaves nothing waiting."""
        return [self._waiting.popleft() for _ in range(min(self._most, len(self._waiting)))]

    def _answer(self, batch: Sequence[tuple[Item, "Future[Answer]"]]) -> None:
        try:
            answers = self._run([item for item, _ in batch])
        except BaseException as error:  # noqa: BLE001 (it goes to whoever waits)
            if len(batch) == 1:
                batch[0][1].set_exception(error)
                return
            for pair in batch:  # One bad item must not fail the others.
                self._answer([pair])
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)


def joining(
    embed: Callable[[NDArray[Any]], NDArray[Any]], *, most: int
) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """For many threads. The rows of up to `most` of them go through `embed` together."""

    def run(parts: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return np.split(embed(np.concatenate(parts)), np.cumsum(list(map(len, parts)))[:-1])

    batcher = Batcher(run, most=most)
    return lambda rows: batcher.submit(rows).result()
