"""Export cuts, for `collections export` and for `query`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import absolute
from gtpsearch.gtp.timeline import seconds_of
from gtpsearch.integrations.cli.terminal import progress_bar, tell
from gtpsearch.integrations.reports.display import counted, printable

if TYPE_CHECKING:
    from gtpsearch.indexer.store.reader import Store
    from gtpsearch.query import Cut

ENDINGS_HELP = (
    "Its ending sets the format: .mp4 for one film, .zip for separate MP4s, or .otio, "
    ".fcpxml or .edl for a timeline. With no ending, it is a folder of MP4s."
)
HANDLES_HELP = "Extra time at both ends of each cut, as in 1s."
TIMELINES = ("otio", "fcpxml", "edl")


def typed_seconds(text: str, name: str) -> float:
    if (seconds := seconds_of(text)) is None:
        raise InputError(f"{name} is {text!r}. Give a time such as 2, 12.5s or 1:30.")
    return seconds


@dataclass(frozen=True)
class Export:
    path: Path
    format: str
    handles_seconds: float

    @classmethod
    def of(cls, file: Path, handles: str | None) -> Self:
        from gtpsearch.query.export import export_format

        seconds = 0 if handles is None else typed_seconds(handles, "--handles")
        return cls(absolute(file), export_format(file), seconds)

    def check(self, store: "Store") -> None:
        from gtpsearch.query.export import check_not_indexed

        check_not_indexed(store, self.path)

    def write(self, store: "Store", cuts: Sequence["Cut"], name: str) -> None:
        from gtpsearch.query.export import export

        def report(share: float) -> None:
            if self.format not in TIMELINES:
                update("Encoding", share, 1, counted(len(cuts), "cut"))

        self.check(store)
        with progress_bar() as update:
            warnings = export(
                store,
                cuts,
                self.path,
                self.format,
                name=name,
                handles_seconds=self.handles_seconds,
                progress=report,
            )
        for warning in warnings:
            tell(printable(warning))
        label = "Timeline" if self.format in TIMELINES else f"Exported {counted(len(cuts), 'cut')}"
        tell(printable(f"{label}: {self.path}"))
