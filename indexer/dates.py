"""When a video was recorded, from what tags, names and Google Takeout's files say."""

import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from gtpsearch.gtp.errors import InputError

_DAY_SECONDS = 24 * 3600
_UNSET_DAYS = ((1904, 1, 1), (1970, 1, 1))  # Where the containers' clocks start.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TAKEN = "photoTakenTime"
_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)"
_CLOCK = (
    r"(?:(?:[-_ T.]|[ _-]+at[ _-]| - )?(?P<hour>[01]?\d|2[0-3])[-_.: h]?(?P<minute>[0-5]\d)"
    r"[-_.: m]?(?P<second>[0-5]\d)(?:\d{3})?(?:\s?(?P<half>[AP])M)?)?(?!\d)"
)
_WRITTEN = [
    re.compile(rf"{_YEAR}([-_.:/ ]?)(?P<month>\d\d)\2(?P<day>\d\d){_CLOCK}"),
    re.compile(rf"{_YEAR}([-./])(?P<month>\d\d?)\2(?P<day>\d\d?){_CLOCK}"),
    # Only iOS is known to put the month first.
    re.compile(rf"^ScreenRecording_(?P<month>\d\d)-(?P<day>\d\d)-{_YEAR}{_CLOCK}"),
]
_IN_UTC = ("PXL_", "GMT")  # Pixel phones, and Zoom.
_UNIX_TIME = re.compile(
    r"(?:RPReplay_Final|FB_VID_|mmexport|wx_camera_|VID_|(?=\d{13}))(1\d{9})(\d{3})?(?!\d)"
)
_HASH = re.compile(r"(?=[\d-]*[a-f])[\da-f-]{20,}", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """From the Unix time `start`. It is an instant, a day, a month or a year."""

    start: float
    seconds: float = 0

    @classmethod
    def of(cls, *fields: int, utc: bool = False) -> Self | None:
        """From a year, and as many of the fields down to the second as are known."""
        year, month, day, hour, minute, second = (*fields, *(1, 1, 1, 0, 0, 0)[len(fields) :])
        try:
            start = datetime(year, month, day, hour, minute, second, tzinfo=UTC if utc else None)
            end = end_of(start, len(fields))
            if (year, month, day) in _UNSET_DAYS:
                return None
            return cls.unless_future(start.timestamp(), end.timestamp() - start.timestamp())
        except (ValueError, OverflowError, OSError):
            return None

    @classmethod
    def unless_future(cls, start: float, seconds: float = 0) -> Self | None:
        return cls(start, seconds) if start < time.time() + _DAY_SECONDS else None

    @property
    def instant(self) -> float:
        """Of a day it is noon, which is the same day in most other time zones."""
        return self.start + (self.seconds / 2 if self.seconds < 2 * _DAY_SECONDS else 0)


def local_time(unix_time: float) -> datetime:
    try:
        return datetime.fromtimestamp(unix_time).astimezone()
    except OSError:  # Windows knows no time zone before 1970.
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=unix_time)


def end_of(start: datetime, known_fields: int) -> datetime:
    """With one field it is a year that starts then, with two a month, and with three a day."""
    end = start + timedelta({1: 366, 2: 31, 3: 1}.get(known_fields, 0))
    return end.replace(day=1) if known_fields < 3 else end


def best_date(periods: Iterable[Period | None]) -> Period | None:
    """The first, as narrowed by any later ones that agree with it."""
    best = None
    for one in filter(None, periods):
        if best is None or (
            one.seconds < best.seconds and 0 <= one.start - best.start < best.seconds
        ):
            best = one
    return best


def date_in_tag(text: str) -> Period | None:
    text = text.strip()[:100]
    if found := re.fullmatch(rf"{_YEAR}(?:-(\d\d))?", text):
        return Period.of(*(int(field) for field in found.groups() if field))
    try:
        if (stated := datetime.fromisoformat(text)).tzinfo is not None:
            return Period.of(*stated.astimezone(UTC).timetuple()[:6], utc=True)
    except (ValueError, OverflowError):
        pass
    return _written(text)


def date_in_name(stem: str) -> Period | None:
    """As phones, drones, messengers and screen recorders name their files."""
    if found := _UNIX_TIME.match(stem):
        return Period.unless_future(int(found[1]))
    return None if _HASH.fullmatch(stem) else _written(stem, utc=stem.startswith(_IN_UTC))


def date_in_takeout(content: bytes) -> Period | None:
    """None for any other JSON file. Raises InputError for one of Takeout's that is damaged."""
    if _TAKEN not in content.decode(json.detect_encoding(content), "replace"):
        return None
    try:
        taken = _EPOCH + timedelta(seconds=int(json.loads(content)[_TAKEN]["timestamp"]))
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise InputError(f"it is not valid JSON, or its {_TAKEN} has no timestamp") from None
    return Period.of(*taken.timetuple()[:6], utc=True) if taken.year >= 1900 else None


def _written(text: str, *, utc: bool = False) -> Period | None:
    for found in (found for form in _WRITTEN for found in form.finditer(text)):
        fields = [
            int(f) for f in found.group("year", "month", "day", "hour", "minute", "second") if f
        ]
        if found["half"]:
            fields[3] = fields[3] % 12 + 12 * (found["half"] == "P")
        if period := Period.of(*fields, utc=utc):
            return period
    return None
