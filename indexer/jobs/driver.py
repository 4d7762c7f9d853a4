"""The program that starts or joins Ray, and runs jobs on it. `pool` runs it, guarded.

It reads pickles from standard input (a Setup, then Jobs) and writes events to standard output.
When its input closes, which happens however the parent ends, it takes Ray down with it.
"""

import contextlib
import os
import pickle
import queue
import shutil
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from gtpsearch.indexer.jobs.messages import Event, Job, News, Resized, Stopped


def main(home: Path) -> None:
    # Ray's processes inherit the standard streams, and must not get our two pipes.
    requests, events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lock = threading.Lock()

    def send(event: News | Resized | Stopped) -> None:
        with lock, contextlib.suppress(OSError):
            pickle.dump(event, events)
            events.flush()

    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, home)).start()
    try:
        from gtpsearch.indexer.jobs.runner import RayRunner

        run = RayRunner(inbox.get(), home, lambda slots: send(Resized(slots))).run
    except Exception as error:  # noqa: BLE001 (the parent reports it)
        send(Stopped(f"Ray did not start: {error}"))
        return
    if os.environ.get("RAY_worker_niceness") != "0":  # noqa: SIM112
        _give_way()
    while True:
        threading.Thread(target=_relay, args=(run, inbox.get(), send), daemon=True).start()


def _give_way() -> None:
    """Ray lowers its workers' priority. Where Linux shares cores by session, that is not enough."""
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("10")


def _relay(
    run: Callable[[Job], Iterator[Event]], job: Job, send: Callable[[News | Stopped], None]
) -> None:
    try:
        for event in run(job):
            send(News(job.folder, event))
    except Exception as error:  # noqa: BLE001 (the parent reports it)
        traceback.print_exc()
        send(Stopped(str(error).strip().rpartition("\n")[2]))


def _listen(requests: BinaryIO, inbox: "queue.SimpleQueue[Any]", home: Path) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _kill_descendants()
        shutil.rmtree(home, ignore_errors=True)
        os._exit(0)


def _kill_descendants() -> None:
    """Quicker and surer than ray.shutdown(), and it works while Ray is still starting.

    All are suspended first, so that none starts a child that the listing has missed.
    """
    found: set[psutil.Process] = set()
    while new := set(psutil.Process().children(recursive=True)) - found:
        found |= new
        for process in new:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
    for process in found:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(found, timeout=3)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
