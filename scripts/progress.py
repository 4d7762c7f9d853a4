"""Run a long, wordy command with one line of progress: python -m scripts.progress COMMAND...

Its whole output is shown only if it fails. This needs only the standard library.
"""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_SECONDS_BETWEEN_LOG_LINES = 10
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def showing_progress(activity: Callable[[], str]) -> Iterator[None]:
    """Keeps one line up to date with the time taken. A log file gets a line now and then."""
    in_terminal = sys.stderr.isatty()
    started, finished = time.monotonic(), threading.Event()

    def show() -> None:
        while not finished.wait(0.5 if in_terminal else _SECONDS_BETWEEN_LOG_LINES):
            line = f"  {time.monotonic() - started:3.0f} s  {activity()}"
            line = line[: shutil.get_terminal_size().columns - 1]
            _tell(_CLEAR_LINE + line if in_terminal else line + "\n")

    (thread := threading.Thread(target=show)).start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        if in_terminal:
            _tell(_CLEAR_LINE)


def run_with_progress(*command: str | Path) -> str:
    """Shows the command's latest line, and gives its output. If it fails, exits with its status."""
    with tempfile.NamedTemporaryFile() as output:

        def so_far() -> str:
            return Path(output.name).read_text(errors="replace").strip()

        with showing_progress(lambda: so_far().rpartition("\n")[2].strip()):
            status = subprocess.call(command, stdout=output, stderr=output)
        if status:
            _tell(f"{so_far()}\nFailed: {' '.join(map(str, command))}\n")
            sys.exit(status)
        return so_far()


def _tell(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        run_with_progress(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
