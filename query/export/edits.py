"""Turn cuts into whole frames of files. Every format starts from these, so that all agree."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.media.framing import Size
from gtpsearch.indexer.media.timecode import FirstFrame, Timecode
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.catalogue import first_frame
from gtpsearch.query.cut import Cut
from gtpsearch.query.render.cuts import has_changed, source_to_cut
from gtpsearch.query.render.encoding import EARLY_SECONDS, capped, sized

STANDARD_RATES = sorted(
    [*map(Fraction, (24, 25, 30, 50, 60)), *(Fraction(1000 * n, 1001) for n in (24, 30, 60))]
)

_OVERRUN_SECONDS = 0.1  # Players differ by this much on where a video ends.


@dataclass(frozen=True)
class Footage:
    """A video in one of its files. Its first frame has this `timecode`, and is due at `origin`."""

    video: Video
    path: Location
    fps: Fraction
    timecode: Timecode
    origin: float

    @property
    def frames(self) -> int:
        return max(1, round((self.video.duration_seconds - self.origin) * self.fps))


@dataclass(frozen=True)
class Edit:
    """A cut with its handles: from `start` to `end` in seconds, or `frames` from the `first` on."""

    cut: Cut
    footage: Footage
    start: float
    end: float
    first: int
    frames: int

    def frames_at(self, fps: Fraction) -> int:
        """At another rate. The last of them still starts inside the cut."""
        return math.ceil(self.frames * fps / self.footage.fps)


def edits_of(
    store: Store, cuts: Sequence[Cut], handles_seconds: float, *, to_decode: bool
) -> tuple[list[Edit], list[str]]:
    """With warnings. Only `to_decode` them must the files be there."""
    found: dict[tuple[str, Location | None], Footage] = {}
    edits, warnings = [], list[str]()
    for cut in cuts:
        if (key := (cut.id, cut.path)) not in found:
            found[key] = _footage(store, cut, warnings, to_decode=to_decode)
        edits.append(_edit(cut, found[key], handles_seconds))
    return edits, [] if to_decode else list(dict.fromkeys(warnings))


def film_rate(edits: Sequence[Edit]) -> Fraction:
    """The highest, so that no frame is lost."""
    return max(capped(edit.footage.fps) for edit in edits)


def film_size(edits: Sequence[Edit]) -> Size:
    """That of the largest video, among the upright or the wide ones: whichever play longer."""
    seconds = Counter[bool]()
    for edit in edits:
        video = edit.footage.video
        seconds[video.height > video.width] += edit.frames_at(Fraction(1000))
    sizes = ((edit.footage.video.width, edit.footage.video.height) for edit in edits)
    upright = seconds[True] > seconds[False]
    return sized(max((s for s in sizes if (s[1] > s[0]) == upright), key=math.prod), None)


def standard_rate(fps: Fraction) -> Fraction:
    """Editors offer only these for a timeline. A whole multiple keeps every cut exact."""
    fast_enough = [rate for rate in STANDARD_RATES if rate >= fps] or STANDARD_RATES[-1:]
    return min(fast_enough, key=lambda rate: rate % fps != 0)


def _footage(store: Store, cut: Cut, warnings: list[str], *, to_decode: bool) -> Footage:
    video = store.video_with_id(cut.id)
    files = {file.path: file for file in store.source_files([video.number])} if video else {}
    if video is None or (path := cut.path if cut.path in files else store.path_of(video)) is None:
        raise InputError(
            f"{cut.path or f'The video {cut.id}'} is no longer in the store. Add it with "
            "`gtpsearch index`, or leave its cuts out."
        )
    if to_decode:
        path = path if files[path].is_unchanged() else source_to_cut(store, video)
    else:
        path = _file_to_name(files[path], files.values(), warnings)
    if (first := first_frame(store, video)) is None:
        warnings.append(
            f"The timecode of {path} is not known, so its cuts count from 00:00:00:00. If it has "
            "one, export again when the file is online."
        )
        first = FirstFrame()
    fps = Fraction(video.fps).limit_denominator(1001)
    timecode = Timecode.parse(first.timecode, fps) or Timecode.zero(fps)
    return Footage(video, path, fps, timecode, first.seconds)


def _file_to_name(own: SourceFile, copies: Iterable[SourceFile], warnings: list[str]) -> Location:
    """For a timeline. An editor needs the video on a disk, so any copy there will do."""
    for file in (own, *copies):
        if isinstance(file.path, Path) and file.is_unchanged():
            return file.path
    if not isinstance(own.path, Path):
        fault = "is not on a disk: download it, and relink its cuts in the editor"
    elif has_changed(own):
        fault = "has changed since it was indexed, so its cuts may be wrong: run `gtpsearch index`"
    else:
        fault = "is offline: connect its drive before you open the timeline in an editor"
    warnings.append(f"{own.path} {fault}.")
    return own.path


def _edit(cut: Cut, footage: Footage, handles_seconds: float) -> Edit:
    duration = footage.video.duration_seconds
    if not (0 <= cut.start < cut.end <= duration + _OVERRUN_SECONDS and cut.start < duration):
        raise InputError(
            f"Cannot cut {footage.path} from {cut.start:g} s to {cut.end:g} s. A cut must end "
            f"after it starts, and lie between 0 and {duration:g} s."
        )
    start = max(footage.origin, cut.start - handles_seconds)
    end = min(duration, cut.end + handles_seconds)
    first = math.floor((start - footage.origin + EARLY_SECONDS) * footage.fps)
    stop = math.ceil((end - footage.origin - EARLY_SECONDS) * footage.fps)
    first, stop = min(first, footage.frames - 1), min(stop, footage.frames)
    return Edit(cut, footage, start, end, first, max(1, stop - first))
