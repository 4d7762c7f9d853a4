"""Time a whole process, and watch the memory of all that it starts."""

import contextlib
import os
import subprocess
import threading
import time
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def gigabytes_held(pid: int) -> float:
    """PSS, which counts a shared page once. Mapped files count too."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total / 1e9


def measure(*command: object, every_seconds: float = 2) -> Cost:
    """With the hub switched off, so that no side waits for the network."""
    ended, samples = threading.Event(), [0.0]

    def watch() -> None:
        while not ended.wait(every_seconds):
            samples.append(gigabytes_held(process.pid))

    started = time.monotonic()
    process = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
    )
    threading.Thread(target=watch, daemon=True).start()
    _, errors = process.communicate()
    ended.set()
    if process.returncode:
        raise RuntimeError(errors)
    return Cost(time.monotonic() - started, max(samples))
