"""Run jobs on Ray, from a child process.

The guard needs its own environment from before Ray is imported, and a host program's environment
and its own Ray must stay as they are. Hence the child.
"""

import contextlib
import logging
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Self

import psutil

from gtpsearch.gtp.errors import GtpSearchError
from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.packages import require
from gtpsearch.indexer.jobs.guard import START_SECONDS, guarded_environment
from gtpsearch.indexer.jobs.messages import Job, News, Resized, Setup, Stopped

_MAX_JOBS = 6
_SECONDS_BEFORE_NOTICE = 20

_log = logging.getLogger(__name__)


def local_slots() -> int:
    return min(usable_cores() + 1, _MAX_JOBS)


def _say_it_is_slow() -> None:
    _log.warning(
        "Ray is slow to start, as on a busy machine. Waiting, for up to %d minutes at each step.",
        START_SECONDS // 60,
    )


class RayPool:
    def __init__(self, setup: Setup) -> None:
        require("ray", "Indexing")
        # Ray puts sockets here, and their paths may have about 100 bytes. TMPDIR is often longer.
        self._home = Path(
            tempfile.mkdtemp(prefix="gtp", dir="/tmp" if os.name == "posix" else None)
        )
        self.slots = local_slots()
        self._log = self._home / "driver.log"
        with self._log.open("wb") as log:
            self._driver = subprocess.Popen(
                [sys.executable, "-m", "gtpsearch.indexer.jobs.driver", str(self._home)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._home,
                env=guarded_environment(self._home, setup.ray_address),
                # Ctrl-C comes to us alone, and we end the rest in order. Windows needs the flag.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self._driver.stdin is not None
        assert self._driver.stdout is not None
        self._requests, self._events = self._driver.stdin, self._driver.stdout
        self.submit(setup)
        self._notice = threading.Timer(_SECONDS_BEFORE_NOTICE, _say_it_is_slow)
        self._notice.daemon = True
        self._notice.start()

    def submit(self, request: Job | Setup) -> None:
        with contextlib.suppress(OSError):  # next_news says why. On Windows it is EINVAL.
            pickle.dump(request, self._requests)
            self._requests.flush()

    def next_news(self) -> News:
        try:
            while isinstance(event := pickle.load(self._events), Resized):
                self._notice.cancel()
                self.slots = event.slots
        except (EOFError, pickle.UnpicklingError):
            last_line = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            event = Stopped(f"Ray ended unexpectedly. {last_line}")
        self._notice.cancel()
        if isinstance(event, Stopped):
            raise GtpSearchError(
                f"Indexing stopped: {event.reason}\nFinished videos are kept for the next run."
            )
        return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._notice.cancel()
        with contextlib.suppress(OSError):
            self._requests.close()
        self._events.close()
        was_killed = self._driver.wait()  # Then it has not cleaned up.
        if sys.platform != "win32" and was_killed:
            for process in psutil.process_iter():
                with contextlib.suppress(psutil.Error, OSError):
                    if os.getsid(process.pid) == self._driver.pid:
                        process.kill()
        shutil.rmtree(self._home, ignore_errors=True)
