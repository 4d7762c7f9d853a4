"""Run a model on whatever has arrived meanwhile, as one batch."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Batcher(Generic[Item, Answer]):
    """One thread calls `run` with all the items that are waiting. A lone item never waits."""

    def __init__(
        self, run: Callable[[Sequence[Item]], Sequence[Answer]], *, most: int, waiting: int = 0
    ) -> None:
        self._run, self._most = run, most
        self._waiting: queue.Queue[tuple[Item, Future[Answer]]] = queue.Queue(waiting)
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, item: Item) -> "Future[Answer]":
        """Raises queue.Full if `waiting` items already are."""
        future: Future[Answer] = Future()
        self._waiting.put_nowait((item, future))
        return future

    def _work(self) -> None:
        while True:
            batch = [self._waiting.get()]
            while len(batch) < self._most and not self._waiting.empty():
                batch.append(self._waiting.get())
            if wanted := [pair for pair in batch if pair[1].set_running_or_notify_cancel()]:
                self._answer(wanted)

    def _answer(self, batch: Sequence[tuple[Item, "Future[Answer]"]]) -> None:
        try:
            answers = self._run([item for item, _ in batch])
        except Exception as error:  # noqa: BLE001 (it goes to whoever waits)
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
