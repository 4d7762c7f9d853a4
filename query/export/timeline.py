"""Cuts as an OpenTimelineIO timeline, which the other two formats for editors are made from.

Times in a source count from its timecode, since that is how editors find its frames.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import opentimelineio as otio  # type: ignore[import-untyped]
from opentimelineio.opentime import RationalTime, TimeRange  # type: ignore[import-untyped]

from gtpsearch.query.export.edits import Edit
from gtpsearch.query.export.text import one_line, plain

_LEAST_FPS = 10  # An editor may take the timeline's rate from its clips.
_SCHEMAS = {"Clip": 1}  # Programs that read the JSON rely on its `media_reference`.


def as_otio(edits: Sequence[Edit], name: str) -> str:
    timeline = timeline_of(name, map(clip_of, edits))
    if any(edit.footage.video.has_sound for edit in edits):
        timeline.tracks.append(sounds := otio.schema.Track("Audio", kind="Audio"))
        for edit in edits:
            clip = clip_of(edit)
            clip.markers.clear()
            silent = not edit.footage.video.has_sound
            sounds.append(otio.schema.Gap(duration=clip.duration()) if silent else clip)
    text = otio.adapters.write_to_string(timeline, "otio_json", target_schema_versions=_SCHEMAS)
    return f"{text}\n"


def timeline_of(name: str, clips: Iterable[otio.schema.Clip]) -> otio.schema.Timeline:
    """With one track, of video."""
    return otio.schema.Timeline(one_line(name), [otio.schema.Track("Video", list(clips))])


def clip_of(edit: Edit) -> otio.schema.Clip:
    """Its note is a marker on its first frame."""
    footage, note = edit.footage, plain(edit.cut.note)
    path, zero = footage.path, footage.timecode.frame
    name, url = plain(path.name), path.as_uri() if isinstance(path, Path) else plain(str(path))
    source = otio.schema.ExternalReference(url, _range(zero, footage.frames, footage.fps))
    source.name = name
    about = {"id": edit.cut.id, "score": edit.cut.score} | ({"note": note} if note else {})
    part = _range(zero + edit.first, edit.frames, footage.fps)
    clip = otio.schema.Clip(name, source, part, {"gtpsearch": about})
    if note:
        at = _range(zero + edit.first, 0, footage.fps)
        clip.markers.append(otio.schema.Marker(one_line(note), at, "BLUE", comment=note))
    return clip


def _range(first: int, frames: int, fps: Fraction) -> TimeRange:
    factor = math.ceil(_LEAST_FPS / fps)
    return TimeRange(*(RationalTime(n * factor, float(fps * factor)) for n in (first, frames)))
