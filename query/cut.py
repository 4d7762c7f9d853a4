"""`Cut`: what collections hold, and what is exported."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.result import Result, exported, joined


@dataclass(frozen=True)
class Cut:
    """A range of a video to keep in a collection, or to export."""

    id: str
    """The video's id, as in `Result.id`."""
    start: float
    """Where it starts, in seconds. The frame that is shown at this time is its first."""
    end: float
    """Where it ends, in seconds. It stops just before this time."""
    note: str = ""
    """Any text. Exports use it to name the chapter, file or clip. For a cut made from a result, it
    is the sentence that was searched for.
    """
    path: "Location | None" = field(default=None, compare=False)
    """The video's file. Leave it out: a collection fills it in. If the video has left the store, it
    is the last path known.
    """
    score: float | None = field(default=None, compare=False)
    """The score of the result that it was made from, if any. A collection does not keep it."""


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
