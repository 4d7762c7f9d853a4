"""`Cut`: what collections hold, and what is exported."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.result import Result, exported, joined


@dataclass(frozen=True)
class Cut:
    """The video with this `id`, from the frame that is shown at `start` to just before `end`.

    Times are in seconds. `note` is the search that found it, or any other text. gtpsearch fills in
    the `path`, which is the last one known if the video has left the store. A cut of a result
    has that result's `score`.
    """

    id: str
    start: float
    end: float
    note: str = ""
    path: "Location | None" = field(default=None, compare=False)
    score: float | None = field(default=None, compare=False)


def cuts_of(items: Iterable[Cut | Result]) -> list[Cut]:
    """A result gives a cut for each of its moments, or else of its spans."""
    cuts: list[Cut] = []
    for item in items:
        if isinstance(item, Cut):
            cuts.append(item)
        elif isinstance(item, Result):
            for span in joined(exported(item)):
                end = min(span.end, item.duration)
                cuts.append(Cut(item.id, span.start, end, item.query or "", item.path, item.score))
        else:
            raise InputError(f"Each item must be a Cut or a Result, and {item!r:.60} is neither.")
    return cuts
