"""`Filters`: which videos a search may return."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from gtpsearch.gtp.errors import FilterError, InputError
from gtpsearch.gtp.timeline import seconds_of
from gtpsearch.indexer.dates import end_of
from gtpsearch.indexer.sources.locations import Named, from_stored, locate
from gtpsearch.indexer.sources.spellings import folded
from gtpsearch.indexer.store.paths import searched_path
from gtpsearch.indexer.store.reader import Store, in_folder
from gtpsearch.indexer.store.schema import files, videos

DATE = sa.func.coalesce(videos.c.recorded, files.c.modified_ns / 1e9)
"""When a video was recorded, or else when its file was last changed."""

_PADDING_LINES = 8
_MOST_FOLDERS_NAMED = 5
# With the number of fields in each.
_DATE_SPELLINGS = {
    "%Y": 1,
    **dict.fromkeys(["%Y %m", "%m %Y", "%B %Y", "%b %Y"], 2),
    **dict.fromkeys(["%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"], 3),
    **dict.fromkeys(["%d %m %Y", "%m %d %Y"], 3),
}
_NAMED_RESOLUTIONS = {"hd": 720, "fhd": 1080, "uhd": 2160, "4k": 2160, "8k": 4320}


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Limits a search or a listing to some videos.

    A video must pass every filter that is given, and all bounds are inclusive. Give them by
    keyword, as in `Filters(since="2019", max_duration="5min")`.

    Raises `InputError` if a value cannot be understood, or a range ends before it starts.
    """

    folder: "Named | None" = None
    """Only videos in this folder or below it. Give its path, or just its name if no other indexed
    folder has that name.
    """
    since: date | str | None = None
    """Only videos recorded in or after this year, month or day: a `datetime.date`, or text such as
    "2019", "2019-07" or "2019-07-04". If a video's date is unknown, the time when its file was last
    changed counts.
    """
    until: date | str | None = None
    """Only videos recorded in or before this year, month or day. It is written like `since`."""
    min_duration: float | str | None = None
    """Only videos at least this long: seconds, or text such as "5min" or "1:30"."""
    max_duration: float | str | None = None
    """Only videos at most this long. It is written like `min_duration`."""
    min_resolution: int | str | None = None
    """Only videos of at least this resolution, such as 1080, "1080p", "1920x1080" or "4k"."""
    max_resolution: int | str | None = None
    """Only videos of at most this resolution. It is written like `min_resolution`."""

    def __post_init__(self) -> None:
        conditions_of(self)


def with_stored_folder(store: Store, filters: Filters) -> Filters:
    """With the folder as the store spells it. Raises FilterError if there is no such folder."""
    if filters.folder is None:
        return filters
    if store.has_folder(folder := searched_path(store, filters.folder)):
        return replace(filters, folder=folder)
    ending = folded(os.sep + str(filters.folder).strip().strip("/\\"))
    found = [one for one in store.folders() if folded(one).endswith(ending)]
    if not found:
        raise FilterError("folder", f"The store has no file under {filters.folder}.")
    if len(found) > 1:
        some = ", ".join(found[:_MOST_FOLDERS_NAMED])
        raise FilterError("folder", f"{len(found)} folders have that name. Give one: {some}.")
    return replace(filters, folder=from_stored(found[0]))


def videos_passing(store: Store, filters: Filters) -> tuple[list[int], float] | None:
    """Their numbers in order, and the seconds of their files. None if there is no filter."""
    if not (conditions := conditions_of(filters)):
        return None
    # As one text, since a wide filter keeps far more rows than a search otherwise reads.
    listed = sa.func.aggregate_strings(sa.cast(videos.c.number, sa.String), ",")
    query = sa.select(listed, sa.func.sum(videos.c.duration_seconds)).join_from(videos, files)
    with store.connect() as connection:
        numbers, seconds = connection.execute(query.where(*conditions)).one()
    return sorted(set(json.loads(f"[{numbers or ''}]"))), seconds or 0.0


def conditions_of(filters: Filters) -> list[sa.ColumnElement[bool]]:
    """On a join of the videos with their files."""
    if all(value is None for value in vars(filters).values()):
        return []
    width, height = videos.c.width, videos.c.height
    # As it is sold: a film of 1920x800 is 1080p, and so is a phone's 1080x1920.
    short, long = (
        sa.case((width < height, one), else_=other)
        for one, other in ((width, height), (height, width))
    )
    lines = sa.case((16 * short > 9 * long, short), else_=9 * long // 16)

    def read(field: str, parse: Callable[[Any], Any]) -> Any:
        try:
            return None if (given := getattr(filters, field)) is None else parse(given)
        except InputError as error:
            raise FilterError(field, str(error)) from None

    folder = read("folder", locate)
    conditions: list[sa.ColumnElement[bool]] = []
    since = read("since", lambda day: _period(day)[0])
    until = read("until", lambda day: _period(day)[1])
    conditions += _between("date", "until", DATE, since, until)
    shortest, longest = read("min_duration", _duration), read("max_duration", _duration)
    conditions += _between("duration", "max_duration", videos.c.duration_seconds, shortest, longest)
    least, most = read("min_resolution", _resolution), read("max_resolution", _resolution)
    # At most 1080p still takes 1080x2400, and 1920x1088.
    padless = short - _PADDING_LINES
    conditions += _between("resolution", "max_resolution", lines, least, most, against_most=padless)
    return conditions if folder is None else [*conditions, in_folder(folder)]


def _between(
    name: str,
    last_field: str,
    value: Any,
    least: float | None,
    most: float | None,
    against_most: Any = None,
) -> Iterator[sa.ColumnElement[bool]]:
    if least is not None and most is not None and least > most:
        raise FilterError(last_field, f"The filter on the {name} ends before it starts.")
    if least is not None:
        yield value >= least
    if most is not None:
        yield (value if against_most is None else against_most) <= most


def _period(day: date | str) -> tuple[float, float]:
    """The first and last instant of a year, month or day, in this machine's time zone."""
    text = f"{day:%Y-%m-%d}" if isinstance(day, date) else str(day).strip()
    readings = set()
    for spelling, known_fields in _DATE_SPELLINGS.items():
        with contextlib.suppress(ValueError, OverflowError):
            start = datetime.strptime(re.sub(r"[-/.,\s]+", " ", text), spelling)
            readings.add((_unix_time(start), _unix_time(end_of(start, known_fields)) - 1e-3))
    if len(readings) == 1:  # 04/07/2019 is two different days.
        return readings.pop()
    raise InputError(f"The date is {text!r}. Write it year first: 2019, 2019-07 or 2019-07-04.")


def _unix_time(local: datetime) -> float:
    try:
        return local.timestamp()
    except OSError:  # Windows knows no time zone before 1970.
        return local.replace(tzinfo=UTC).timestamp()


def _duration(given: float | str) -> float:
    if (seconds := seconds_of(given)) is None:
        raise InputError(f"The duration is {given!r}. Give a time such as 90s, 5min or 1:30.")
    return seconds


def _resolution(given: int | str) -> int:
    text = str(given).strip().lower()
    if found := re.fullmatch(r"(\d{1,5})\s*[x*\u00d7]\s*(\d{1,5})", text):
        short, long = sorted(map(int, found.groups()))
        return max(short, 9 * long // 16)
    if found := re.fullmatch(r"(\d{1,5}) ?[pi]?", str(_NAMED_RESOLUTIONS.get(text, text))):
        return int(found[1])
    raise InputError(f"The resolution is {given!r}. Give one such as 720p, 1080p or 4k.")
