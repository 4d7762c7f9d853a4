"""`Filters`: which videos a search may return."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.timeline import seconds_of
from gtpsearch.indexer.dates import end_of
from gtpsearch.indexer.sources.locations import Named, locate
from gtpsearch.indexer.store.reader import Store, Video, in_folder
from gtpsearch.indexer.store.schema import files, videos

_PADDING_LINES = 8
_NAMED_RESOLUTIONS = {"hd": 720, "fhd": 1080, "uhd": 2160, "4k": 2160, "8k": 4320}


@dataclass(frozen=True, kw_only=True)
class Filters:
    """All bounds are inclusive.

    `folder` includes its subfolders. `since` and `until` are dates or text such as "2019",
    "2019-07" or "2019-07-04". Durations are seconds or text such as "5min" or "1:30". A resolution
    is the number in "1080p", or such text, or "4k".
    """

    folder: "Named | None" = None
    since: date | str | None = None
    until: date | str | None = None
    min_duration: float | str | None = None
    max_duration: float | str | None = None
    min_resolution: int | str | None = None
    max_resolution: int | str | None = None

    def __post_init__(self) -> None:
        kept_by(self)


def videos_passing(store: Store, filters: Filters) -> dict[int, Video] | None:
    """By number. None if there is no filter."""
    if filters.folder is not None and not store.has_folder(locate(filters.folder)):
        raise InputError(f"The store has no file under {locate(filters.folder)}.")
    kept = kept_by(filters)
    return None if kept is None else store.videos_where(videos.c.number.in_(kept))


def kept_by(filters: Filters) -> "sa.Select[Any] | None":
    """Selects the numbers of the videos that pass. None if there is no filter."""
    if all(value is None for value in vars(filters).values()):
        return None
    conditions = list(_conditions(filters))
    if filters.folder is not None:
        conditions.append(in_folder(locate(filters.folder)))
    query = sa.select(videos.c.number).join(files).where(*conditions).correlate(None)
    return query if conditions else None


def _conditions(filters: Filters) -> Iterator[sa.ColumnElement[bool]]:
    recorded = sa.func.coalesce(videos.c.recorded, files.c.modified_ns / 1e9)
    width, height = videos.c.width, videos.c.height
    # As it is sold: a film of 1920x800 is 1080p, and so is a phone's 1080x1920.
    short, long = (
        sa.case((width < height, one), else_=other)
        for one, other in ((width, height), (height, width))
    )
    lines = sa.case((16 * short > 9 * long, short), else_=9 * long // 16)
    yield from _between("date", recorded, _period(filters.since)[0], _period(filters.until)[1])
    shortest, longest = map(_duration, (filters.min_duration, filters.max_duration))
    yield from _between("duration", videos.c.duration_seconds, shortest, longest)
    least, most = map(_resolution, (filters.min_resolution, filters.max_resolution))
    # At most 1080p still takes 1080x2400, and 1920x1088.
    yield from _between("resolution", lines, least, most, against_most=short - _PADDING_LINES)


def _between(
    name: str, value: Any, least: float | None, most: float | None, against_most: Any = None
) -> Iterator[sa.ColumnElement[bool]]:
    if least is not None and most is not None and least > most:
        raise InputError(f"The filter on the {name} ends before it starts.")
    if least is not None:
        yield value >= least
    if most is not None:
        yield (value if against_most is None else against_most) <= most


def _period(day: date | str | None) -> tuple[float | None, float | None]:
    """The first and last instant of a year, month or day, in this machine's time zone."""
    if day is None:
        return None, None
    text = f"{day:%Y-%m-%d}" if isinstance(day, date) else str(day).strip()
    if found := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", text):
        year, month, number = found.groups()
        with contextlib.suppress(ValueError, OverflowError):
            start = datetime(int(year), int(month or 1), int(number or 1))
            end = end_of(start, 3 if number else 2 if month else 1)
            return _unix_time(start), _unix_time(end) - 1e-3
    raise InputError(f"The date is {text!r}. Write it year first: 2019, 2019-07 or 2019-07-04.")


def _unix_time(local: datetime) -> float:
    try:
        return local.timestamp()
    except OSError:  # Windows knows no time zone before 1970.
        return local.replace(tzinfo=UTC).timestamp()


def _duration(given: float | str | None) -> float | None:
    if given is not None and (seconds := seconds_of(given)) is None:
        raise InputError(f"The duration is {given!r}. Give a time such as 90s, 5min or 1:30.")
    return None if given is None else seconds


def _resolution(given: int | str | None) -> int | None:
    if given is None:
        return None
    text = str(given).strip().lower()
    if found := re.fullmatch(r"(\d{1,5})[pi]?", str(_NAMED_RESOLUTIONS.get(text, text))):
        return int(found[1])
    raise InputError(f"The resolution is {given!r}. Give one such as 720p, 1080p or 4k.")
