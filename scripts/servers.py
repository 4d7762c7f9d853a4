"""Start `gtpsearch proxy` or `serve` on a free port, for tests and benchmarks."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

GTPSEARCH = Path(sys.executable).with_name("gtpsearch")


@contextmanager
def listening(*arguments: object) -> Iterator[tuple[str, Path]]:
    """Yields its URL and its log."""
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        command = [str(part) for part in (GTPSEARCH, *arguments, "--port", 0)]
        with subprocess.Popen(command, stderr=output) as server:
            try:
                deadline = time.monotonic() + 600
                while not (after := log.read_text().partition("Listening on ")[2]):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"It did not start:\n{log.read_text()}")
                    time.sleep(0.1)
                yield after.split()[0], log
            finally:
                server.kill()
