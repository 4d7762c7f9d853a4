"""A thumbnail's files, and their names. A file is named for its content, and is made only once."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.layout import check_height
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import proxy_edition
from gtpsearch.query.render.animations import gif, webp
from gtpsearch.query.render.cuts import cut, cut_from_source, stills
from gtpsearch.query.render.encoding import sized
from gtpsearch.query.result import Clip, Result, exported, joined

SUFFIXES = {"mp4": ".mp4", "webp": ".webp", "gif": ".gif", "poster": ".jpg"}
MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".webp": "image/webp",
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}

_LONGEST_NAME = 100
_SPAN = r"(?:\d{1,12}to\d{1,12}|\d{1,8})"
_NAME = re.compile(rf"([\da-f]{{1,64}})-({_SPAN}(?:_{_SPAN})*)(?:-([1-9]\d{{0,4}})p)?", re.ASCII)


@dataclass(frozen=True)
class Thumbnail:
    """What to render, and the `height` if it is not the video's own. A poster's span is empty."""

    video_id: str
    spans: Sequence[Clip]
    height: int | None = None

    @classmethod
    def of(cls, result: Result, format: str = "mp4", height: int | None = None) -> Self:
        """For one of the formats, or for a cut from the "source"."""
        check_height(height)
        if not (ranges := exported(result) if format == "source" else result.spans):
            raise InputError(f"{result.path} has no range to render.")
        spans = playable(ranges, result.duration)
        if format == "poster":
            (best,) = playable([max(result.spans, key=lambda span: span.score)], result.duration)
            at = (best.start + best.end) / 2 if result.poster is None else result.poster
            spans = [Clip(at, at, 1)]
        return cls(result.id, spans, height and int(height))

    @classmethod
    def named(cls, name: str) -> Self:
        """From a `name`. Older ones list whole clips by their numbers."""
        if not (found := _NAME.fullmatch(name)):
            raise InputError(f"{name[:60]!r} is not the name of a thumbnail.")
        video_id, spans, height = found.groups()
        times = (
            [int(time) / 1000 for time in span.split("to")]
            if "to" in span
            else [int(span) * CLIP_SECONDS, (int(span) + 1) * CLIP_SECONDS]
            for span in spans.split("_")
        )
        clips = [Clip(start, end, 1) for start, end in times]
        return cls(video_id, clips, int(height) if height else None)

    @property
    def name(self) -> str:
        times = "_".join(f"{round(1000 * s.start)}to{round(1000 * s.end)}" for s in self.spans)
        return f"{self.video_id}-{times}" + (f"-{self.height}p" if self.height else "")

    def path(self, folder: Path, ending: str) -> Path:
        if len(name := self.name) > _LONGEST_NAME:
            name = f"{self.video_id}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        return folder / f"{name}{ending}"


def playable(spans: Sequence[Clip], duration_seconds: float) -> Sequence[Clip]:
    """Joined where they touch, and ending with the video at the latest."""
    for span in spans:
        if not 0 <= span.start < min(span.end, duration_seconds) or math.isnan(span.end):
            raise InputError(
                f"Cannot render from {span.start:g} to {span.end:g} s. A range must start before "
                f"it ends, and inside the video's {duration_seconds:g} s."
            )
    return joined([replace(span, end=min(span.end, duration_seconds)) for span in spans])


def render(store: Store, thumbnail: Thumbnail, folder: Path, format: str) -> Path:
    if format not in SUFFIXES:
        raise InputError(f"The format is {format!r}; it must be one of {', '.join(SUFFIXES)}.")
    video_id, spans, height = thumbnail.video_id, thumbnail.spans, thumbnail.height
    if (path := thumbnail.path(folder, proxy_edition(store, video_id) + SUFFIXES[format])).exists():
        return path
    with replacing(path) as partial:
        if format == "poster":
            with store.open_proxy_video(video_id) as whole:
                (still,) = stills(whole, [spans[0].start])
            still.resize(sized(still.size, height)).save(partial, "jpeg", quality=90)
        else:
            cut(store, video_id, spans, partial, height=height)
        if format == "webp":
            partial.write_bytes(webp(partial.read_bytes()))
        elif format == "gif":
            partial.write_bytes(gif(partial.read_bytes(), limited=height is None))
    return path


def render_from_source(store: Store, thumbnail: Thumbnail, folder: Path) -> Path:
    if not (path := thumbnail.path(folder, "-source.mp4")).exists():
        with replacing(path) as partial:
            cut_from_source(
                store, thumbnail.video_id, thumbnail.spans, partial, (), thumbnail.height
            )
    return path
