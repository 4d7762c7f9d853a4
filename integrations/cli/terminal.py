"""Results go to standard output; progress and warnings go to standard error."""

import json
import logging
import os
import time
import webbrowser
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import Protocol

from rich import progress
from rich.console import Console
from rich.table import Column, Table

from gtpsearch.gtp.timeline import clock
from gtpsearch.integrations.reports.display import printable

_SECONDS_BETWEEN_LOG_LINES = 30

# No markup or emoji codes: file names and sentences are text.
_stdout = Console(markup=False, emoji=False, highlight=False)
_stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def tell(message: str) -> None:
    _stderr.print("\n".join(map(printable, message.split("\n"))), soft_wrap=True)


def announce_page(title: str, path: Path, open_it: bool) -> None:
    tell(f"{title}: {path}")
    if open_it and not webbrowser.open(path.as_uri()):
        tell("No browser was found to open it.")


def show(line: str) -> None:
    _stdout.print(printable(line), soft_wrap=True)


def short_path(path: object) -> str:
    """From the current folder, if it lies under that."""
    is_near = isinstance(path, Path) and path.is_relative_to(Path.cwd())
    return os.path.relpath(str(path)) if is_near else str(path)


def show_json(value: object) -> None:
    print(json.dumps(value, default=_plain), flush=True)


def _plain(value: object) -> object:
    return vars(value) if is_dataclass(value) else str(value)


def show_table(headers: Iterable[str], rows: Iterable[Iterable[object]], style: str = "") -> None:
    columns = [Column(header, overflow="fold") for header in headers]
    table = Table(*columns, box=None, pad_edge=False, show_header=any(c.header for c in columns))
    for row in rows:
        table.add_row(*map(printable, row), style=style)
    if not _stdout.is_terminal:
        _stdout.width = 10_000  # A pipe gets each row on one line.
    _stdout.print(table)


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(printable(record.getMessage()))
        if record.exc_info:
            tell(logging.Formatter().formatException(record.exc_info))


class UpdateProgress(Protocol):
    def __call__(self, stage: str, done: float, total: float, note: str = "") -> None:
        """Without a `note`, the count and the time left are shown."""


@contextmanager
def progress_bar() -> Iterator[UpdateProgress]:
    """A log file gets a line now and then instead."""
    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[note]}"),
        console=_stderr,
        speed_estimate_period=300,
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}
    logged = time.monotonic()

    def update(stage: str, done: float, total: float, note: str = "") -> None:
        nonlocal logged
        if stage not in tasks:
            bar.start()  # Only now, so that it does not fight with a download's bar.
            tasks[stage] = bar.add_task(stage, note="")
        if not note:
            left = bar.tasks[tasks[stage]].time_remaining if done < total else None
            note = f"{int(done)}/{total}" + (f", {clock(left)} left" if left else "")
        bar.update(tasks[stage], completed=done, total=total, note=note)
        if not _stderr.is_terminal and time.monotonic() - logged > _SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            tell(f"{stage}: {done / total:.0%}, {note}")

    try:
        yield update
    finally:
        if tasks:
            bar.stop()
