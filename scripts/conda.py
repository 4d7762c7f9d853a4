"""Throwaway servers from conda-forge, for tests and benchmarks."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

USER = "nobody" if os.geteuid() == 0 else None
"""For servers that refuse to run as root."""


@contextmanager
def installed(micromamba: str, *packages: str) -> Iterator[Path]:
    """Yields a folder with the packages in `env`."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        channel = ["--override-channels", "--channel", "conda-forge"]
        create = [micromamba, "create", "--quiet", "--yes", *channel, "--prefix", name + "/env"]
        subprocess.run([*create, *packages], check=True)
        yield Path(name)


@contextmanager
def running(
    command: Sequence[object], ready: Callable[[str], object], **options: Any
) -> Iterator[psutil.Process]:
    """Waits until `ready`, which is given the output so far. At the end, all is killed."""
    with (
        tempfile.NamedTemporaryFile() as output,
        psutil.Popen(list(map(str, command)), stdout=output, stderr=output, **options) as server,
    ):
        try:
            deadline = time.monotonic() + 600
            while not ready(log := Path(output.name).read_text(errors="replace")):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log[-3000:]}")
                time.sleep(0.2)
            yield server
        finally:
            kill_tree(server)


def kill_tree(root: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
