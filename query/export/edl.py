"""Cuts as a CMX 3600 edit decision list, through otio-cmx3600-adapter.

The adapter takes all 29.97 fps for drop-frame without saying so, writes no sound, and gives files
with like names one reel. So it is fed whole rates and our reels, and its events are corrected.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

import opentimelineio as otio  # type: ignore[import-untyped]
from anyascii import anyascii
from opentimelineio.opentime import RationalTime, TimeRange  # type: ignore[import-untyped]

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.media.timecode import Timecode
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.query.export.edits import STANDARD_RATES, Edit, film_rate, standard_rate
from gtpsearch.query.export.text import one_line
from gtpsearch.query.export.timeline import clip_of, timeline_of

_EVENT = re.compile(r"^(\d{3,}  \S+ +)V     (C +)\S+ \S+ \S+ \S+$", re.MULTILINE)
_MOST_EVENTS = 999
_REEL_LETTERS = 8
_RESERVED_REELS = ("", "AX", "BL", "BLK", "BLACK", "BARS")
_INSTEAD = "Export as .otio or .fcpxml, which keep each file's own rate."


def as_edl(edits: Sequence[Edit], name: str) -> str:
    fps, reels = _rate(edits), _reels(edits)
    ranges = [_source_range(edit, fps) for edit in edits]
    clips = []
    for edit, (start, frames) in zip(edits, ranges, strict=True):
        clips.append(clip := clip_of(edit))
        clip.name = one_line(clip.name)
        clip.media_reference.target_url = one_line(clip.media_reference.target_url)
        clip.source_range = TimeRange(*(RationalTime(n, start.base) for n in (start.frame, frames)))
        clip.markers.clear()  # The adapter would put the note in capitals.
        comments = [f"COMMENT: {note}"] if (note := one_line(edit.cut.note)) else []
        clip.metadata["cmx_3600"] = {"reel": reels[edit.footage.path], "comments": comments}
    text = otio.adapters.write_to_string(timeline_of(name.strip() or "Cuts", clips), "cmx_3600")
    events = _corrections(edits, ranges)
    return _EVENT.sub(lambda found: found.expand(next(events)), text)


def warnings_about(edits: Sequence[Edit]) -> Iterator[str]:
    fps = _rate(edits)
    if odd := list(dict.fromkeys(edit.footage for edit in edits if fps % edit.footage.fps)):
        others = f", as may those of {len(odd) - 1} more" if odd[1:] else ""
        yield (
            f"{odd[0].path} has {_fps(odd[0].fps)} and the EDL has {_fps(fps)}, so its cuts may "
            f"be a frame off{others}. {_INSTEAD}"
        )
    if len(edits) > _MOST_EVENTS:
        yield f"The EDL has {len(edits):,} cuts, and some editors read only {_MOST_EVENTS}."


def _rate(edits: Sequence[Edit]) -> Fraction:
    """An EDL has only one. Times can be converted to it, but a file's timecode cannot."""
    coded = {edit.footage.fps: edit.footage for edit in edits if edit.footage.timecode.frame}
    if len(coded) > 1 or not coded.keys() <= set(STANDARD_RATES):
        files = " and ".join(f"{footage.path} at {_fps(fps)}" for fps, footage in coded.items())
        raise InputError(
            f"An EDL has one standard frame rate, and cannot hold the timecode of {files}. "
            + _INSTEAD
        )
    return next(iter(coded), standard_rate(film_rate(edits)))


def _source_range(edit: Edit, fps: Fraction) -> tuple[Timecode, int]:
    """Its first frame and its length, at the list's rate. Rounding stays inside the cut."""
    if edit.footage.fps == fps:
        return edit.footage.timecode + edit.first, edit.frames
    ratio = fps / edit.footage.fps
    first, stop = math.ceil(edit.first * ratio), math.floor((edit.first + edit.frames) * ratio)
    return Timecode.zero(fps) + first, max(1, stop - first)


def _corrections(edits: Sequence[Edit], ranges: Sequence[tuple[Timecode, int]]) -> Iterator[str]:
    """A template for each event's line. The first FCM line is for the record times as well."""
    record, drops = Timecode(0, ranges[0][0].base, ranges[0][0].drops), None
    for edit, (start, frames) in zip(edits, ranges, strict=True):
        mode = "" if start.drops == drops else f"FCM: {'' if start.drops else 'NON-'}DROP FRAME\n"
        channels = "AA/V" if edit.footage.video.has_sound else "V"
        yield rf"{mode}\g<1>{channels:6}\g<2>{start} {start + frames} {record} {record + frames}"
        record, drops = record + frames, start.drops


def _reels(edits: Sequence[Edit]) -> dict[Location, str]:
    """The start of each file's name, with a number where that is taken."""
    reels: dict[Location, str] = {}
    for path in dict.fromkeys(edit.footage.path for edit in edits):
        stem = re.sub("[^A-Z0-9]", "", anyascii(one_line(path.stem)).upper())
        endings = itertools.chain([""], map(str, itertools.count(2)))
        names = (stem[: _REEL_LETTERS - len(ending)] + ending for ending in endings)
        taken = {*_RESERVED_REELS, *reels.values()}
        reels[path] = next(name for name in names if name not in taken)
    return reels


def _fps(fps: Fraction) -> str:
    return f"{float(fps):.5g} fps"
