"""Moments as an OpenTimelineIO file, for an editor.

The few kinds of object are written out here, because that library is compiled and is not built for
every Python that we support. The tests read the result with it.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.result import Result, exported, joined

_LEAST_FPS = 10  # Times are rounded to frames.

Json = dict[str, Any]


def timeline(store: Store, name: str, results: Iterable[Result]) -> str:
    """One cut for each moment or span, in the order of the results."""
    cuts = [
        (video, cut)
        for result in results
        if (video := store.video_with_id(result.id))
        for cut in _cuts(result, video)
    ]
    tracks = [_track("Video", [cut for _, cut in cuts])]
    if any(video.has_sound for video, _ in cuts):
        gaps = (_object("Gap.1", "", source_range=cut["source_range"]) for _, cut in cuts)
        sounds = [
            cut if video.has_sound else gap for (video, cut), gap in zip(cuts, gaps, strict=True)
        ]
        tracks.append(_track("Audio", sounds))
    stack = _object("Stack.1", "tracks", children=tracks)
    return json.dumps(_object("Timeline.1", name, tracks=stack), indent=2) + "\n"


def _cuts(result: Result, video: Video) -> Iterator[Json]:
    rate, path = video.fps * math.ceil(_LEAST_FPS / video.fps), result.path
    source = _object(
        "ExternalReference.1",
        path.name,
        target_url=path.as_uri() if isinstance(path, Path) else str(path),
        available_range=_range(0, video.duration_seconds, rate),
    )
    about = {"gtpsearch": {"id": result.id, "score": result.score}}
    for span in joined(exported(result)):
        part = _range(span.start, span.end, rate)
        yield _object(
            "Clip.1", path.name, source_range=part, media_reference=source, metadata=about
        )


def _track(kind: str, children: Sequence[Json]) -> Json:
    return _object("Track.1", kind, kind=kind, children=children)


def _object(schema: str, name: str, /, **fields: object) -> Json:
    return {"OTIO_SCHEMA": schema, "name": name.encode(errors="replace").decode(), **fields}


def _range(start: float, end: float, rate: float) -> Json:
    first, stop = round(start * rate), round(end * rate)
    start_time, duration = (
        {"OTIO_SCHEMA": "RationalTime.1", "rate": rate, "value": float(frames)}
        for frames in (first, max(1, stop - first))
    )
    return {"OTIO_SCHEMA": "TimeRange.1", "start_time": start_time, "duration": duration}
