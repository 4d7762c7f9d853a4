"""Time a whole process, and watch the memory of all that it starts."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    processes: Mapping[int, tuple[str, float]] = field(default_factory=dict)
    """The titles that each has had, and its processor time when it was last seen."""

    def processor_seconds(self, title: str = "") -> float:
        return sum(seconds for titles, seconds in self.processes.values() if title in titles)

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
    processes: dict[int, tuple[str, float]] = {}

    def watch() -> None:
        while not ended.wait(every_seconds):
            samples.append(gigabytes_held(process.pid))
            with contextlib.suppress(psutil.Error):
                for one in [process, *process.children(recursive=True)]:
                    titles = processes.get(one.pid, ("",))[0] + " ".join(one.cmdline()[:1])
                    processes[one.pid] = titles, sum(one.cpu_times()[:2])

    started = time.monotonic()
    process = psutil.Popen(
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
    return Cost(time.monotonic() - started, max(samples), processes)
