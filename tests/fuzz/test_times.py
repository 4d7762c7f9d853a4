"""Any text or bytes give a date or a duration, or none. What was written is read back."""

import json
import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from opentimelineio.opentime import RationalTime

from gtpsearch.gtp import InputError
from gtpsearch.gtp.timeline import clock, seconds_of
from gtpsearch.indexer.dates import best_date, date_in_name, date_in_tag, date_in_takeout
from gtpsearch.indexer.media import camera_dates
from gtpsearch.indexer.media.camera_dates import date_in_avchd, date_in_dv
from gtpsearch.indexer.media.timecode import FirstFrame, Timecode
from gtpsearch.indexer.store.filters import Filters

PIECES = st.one_of(
    st.text(max_size=2),
    st.text("0123456789", min_size=1, max_size=14),
    st.sampled_from([*"-_.:/ TZ+hms٣²", "2019", "1970", "0001", "9999", "02", "29", "23", "59"]),
    st.sampled_from([" at ", " PM", "min", "e9", "nan", "PXL_", "VID_", "ScreenRecording_"]),
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)
MOMENTS = st.datetimes(datetime(1971, 1, 1), datetime(2025, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0, fold=0)
)
JSON = st.recursive(st.none() | st.integers() | st.floats() | TEXTS, st.lists, max_leaves=3)
FIELDS = st.binary(min_size=4, max_size=4)


def is_plausible(period):
    """It can be stored and shown, and is not in the future."""
    if period is None:
        return True
    assert datetime.fromtimestamp(period.instant, UTC).year >= 1899
    return period.seconds >= 0 and period.start < time.time() + 2 * 86400


def coded(*numbers):
    return bytes.fromhex("".join(f"{number:02}" for number in numbers))


def avchd(date, time_of_day, count=b"\2"):
    packs = b"\x18" + date + b"\x19" + time_of_day + b"\x80"
    escaped = bytearray()
    for byte in packs:
        escaped += b"\3" * (escaped.endswith(b"\0\0") and byte <= 3) + bytes([byte])
    return camera_dates._AVCHD_MARK + count + escaped


def dv(date, time_of_day):
    return (b"\xff" * 243 + b"\x62" + date + b"\x63" + time_of_day).ljust(480, b"\xff")


@given(TEXTS, TEXTS)
def test_any_name_or_tag(name, tag):
    periods = [date_in_tag(tag), date_in_name(name)]
    assert all(map(is_plausible, periods))
    assert best_date(periods) in periods


@given(
    MOMENTS,
    st.sampled_from(["%Y%m%d_%H%M%S", "%Y-%m-%d %H.%M.%S", "%Y-%m-%d at %I.%M.%S %p"]),
    st.sampled_from(["", "VID_", "Screen Recording ", "DJI_"]),
    st.sampled_from(["", "_001", " (2)", "-edited"]),
)
def test_a_written_date_is_read_back(moment, form, before, after):
    assert date_in_name(f"{before}{moment:{form}}{after}").instant == moment.timestamp()
    assert date_in_tag(moment.isoformat()).instant == moment.timestamp()


@given(st.binary() | JSON.map(lambda v: json.dumps({"photoTakenTime": {"timestamp": v}}).encode()))
def test_any_takeout_file(content):
    with suppress(InputError):
        assert is_plausible(date_in_takeout(content))


@given(FIELDS, FIELDS, st.binary(min_size=1, max_size=1), st.integers(0, 480), st.binary())
def test_any_camera_block(date, time_of_day, count, length, noise):
    for packet in (avchd(date, time_of_day, count), dv(date, time_of_day)):
        for changed in (packet, packet[:length], packet[:length] + noise):
            assert is_plausible(date_in_avchd(changed))
            assert is_plausible(date_in_dv(changed))


@given(MOMENTS, st.integers(0, 255))
def test_a_cameras_date_is_read_back(moment, zone):
    year, month, day, hour, minute, second = moment.timetuple()[:6]
    blocks = {
        date_in_avchd: avchd(bytes([zone]) + coded(year, month), coded(day, hour, minute, second)),
        date_in_dv: dv(b"\xff" + coded(day, month, year % 100), coded(0, second, minute, hour)),
    }
    assert {read(block).instant for read, block in blocks.items()} == {moment.timestamp()}


@pytest.mark.parametrize("field", ["since", "until", "min_duration", "min_resolution"])
@given(TEXTS)
def test_any_filter_is_taken_or_refused(field, text):
    with suppress(InputError):
        Filters(**{field: text})
        assert any(map(str.isdigit, text)) or text.strip().lower() in ("hd", "fhd", "uhd")


@given(TEXTS | st.floats() | st.integers(), st.integers(0, 9999 * 3600))
def test_any_duration(typed, seconds):
    assert (read := seconds_of(typed)) is None or 0 <= read < math.inf
    assert seconds_of(clock(seconds)) == seconds_of(f"{seconds} s") == seconds


@pytest.mark.parametrize(("base", "drops"), [(24, False), (30, False), (30, True), (60, True)])
@given(st.integers(0, 24 * 60 - 2), st.integers(-70, 70))
@example(1, -1)
@example(1, 0)
@example(10, 0)
def test_timecode_agrees_with_opentimelineio_around_any_minute(base, drops, minute, away):
    fps = Fraction(1000 * base, 1001)
    frame = max(0, round(60 * minute * (fps if drops else base)) + away)
    label = RationalTime(frame, float(fps)).to_timecode(float(fps), drops)
    assert str(Timecode(frame, base, drops)) == label
    assert Timecode.parse(label, fps) == Timecode(frame, base, drops)


@given(TEXTS | st.from_regex(r"\d\d:\d\d:\d\d[:;.,]\d{1,4}"), st.fractions(0, 1000))
def test_any_timecode_tag(tag, fps):
    assert FirstFrame.from_state(FirstFrame(tag, 0.5).state) == FirstFrame(tag, 0.5)
    if (timecode := Timecode.parse(tag, fps)) is not None:
        assert timecode.frame >= 0
        assert str(Timecode.parse(str(timecode), fps)) == str(timecode)
