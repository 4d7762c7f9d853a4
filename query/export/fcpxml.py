"""Cuts as FCPXML, through otio-fcpx-xml-lite-adapter.

That adapter keeps NTSC times exact, which otio-fcpx-xml-adapter does not. It knows nothing of the
files, though, and each function below corrects one thing that it gets wrong.
"""

from collections.abc import Sequence
from fractions import Fraction
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import opentimelineio as otio  # type: ignore[import-untyped]
from opentimelineio.opentime import RationalTime, TimeRange  # type: ignore[import-untyped]

from gtpsearch.query.export.edits import Edit, film_rate, film_size, standard_rate
from gtpsearch.query.export.text import plain
from gtpsearch.query.export.timeline import clip_of, timeline_of

_HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE fcpxml>\n'
_VERSION = "1.9"  # The oldest with <media-rep>. An editor refuses one that is newer than itself.


def as_fcpxml(edits: Sequence[Edit], name: str) -> str:
    fps = standard_rate(film_rate(edits))
    timeline = timeline_of(name, (_on_whole_frames(edit, fps) for edit in edits))
    timeline.global_start_time = RationalTime(0, float(fps))
    root = ElementTree.fromstring(
        otio.adapters.write_to_string(timeline, "otio_fcpx_xml_lite_adapter")
    )
    root.set("version", _VERSION)
    clips = _move_to_spine(root)
    _describe_files(root, clips, edits)
    for clip, edit in zip(clips, edits, strict=True):
        _complete(clip, edit, fps)
    _put_in_library(root)
    ElementTree.indent(root)
    return _HEADER + ElementTree.tostring(root, "unicode") + "\n"


def _on_whole_frames(edit: Edit, fps: Fraction) -> otio.schema.Clip:
    """FCPXML wants each length in whole frames of the timeline, and inside the file."""
    left = (edit.footage.frames - edit.first) * fps // edit.footage.fps
    length = RationalTime(max(1, min(edit.frames_at(fps), left)), float(fps))
    clip = clip_of(edit)
    clip.source_range = TimeRange(clip.source_range.start_time, length)
    return clip


def _move_to_spine(root: Element) -> list[Element]:
    """The adapter hangs all clips on one long gap, where trimming one would not move the rest."""
    (spine,), clips = root.iter("spine"), list(root.iter("asset-clip"))
    spine[:] = clips
    for clip in clips:
        del clip.attrib["lane"]
    return clips


def _put_in_library(root: Element) -> None:
    """Users report that Resolve does not read a project that stands alone."""
    (project,) = root.findall("project")
    root.remove(project)
    SubElement(SubElement(root, "library"), "event", name=project.attrib["name"]).append(project)


def _describe_files(root: Element, clips: Sequence[Element], edits: Sequence[Edit]) -> None:
    """The adapter calls the timeline 1920x1080, and each file silent and of no format."""
    (resources,), (own,) = root.iter("resources"), root.iter("format")
    width, height = film_size(edits)
    own.attrib.update(width=str(width), height=str(height))
    del own.attrib["name"]
    footages = {clip.get("ref"): edit.footage for clip, edit in zip(clips, edits, strict=True)}
    for asset in resources.findall("asset"):
        footage, format_id = footages[asset.get("id")], f"{asset.get('id')}f"
        frame, video = 1 / footage.fps, footage.video
        shape = {"width": str(video.width), "height": str(video.height)}
        duration = f"{frame.numerator}/{frame.denominator}s"
        resources.insert(1, Element("format", {"id": format_id, "frameDuration": duration} | shape))
        asset.attrib.update(name=plain(footage.path.name), format=format_id)
        asset.set("hasAudio", str(int(video.has_sound)))
        del asset.attrib["audioRate"], asset.attrib["audioChannels"]  # It makes these up.


def _complete(clip: Element, edit: Edit, fps: Fraction) -> None:
    """The adapter has no drop-frame and no notes, and times markers from 0, outside the clip."""
    clip.attrib.update(format=f"{clip.get('ref')}f")
    clip.set("tcFormat", "DF" if edit.footage.timecode.drops else "NDF")
    markers = clip.findall("marker")
    clip[:] = []
    if edit.cut.note:
        SubElement(clip, "note").text = plain(edit.cut.note)
    if edit.footage.fps != fps:  # Or Final Cut would play 25 fps slower to make it 24.
        SubElement(clip, "conform-rate", scaleEnabled="0")
    for marker in markers:  # Words such as "chapter" in a note make it add attributes.
        kept = {key: marker.attrib[key] for key in ("duration", "value")}
        SubElement(clip, "marker", {"start": clip.attrib["start"]} | kept)
