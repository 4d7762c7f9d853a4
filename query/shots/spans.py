"""Trim clips to the shots that belong in a thumbnail or a summary."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gtpsearch.gtp.timeline import (
    CLIP_SECONDS,
    MAX_PICKS,
    SHORTEST_SPAN_SECONDS,
    clip_count,
    clip_span,
)
from gtpsearch.query.result import Clip, joined
from gtpsearch.query.views import Views

NO_VIEW = -1

_BRIEF_SECONDS = 1
_ROUNDING = 1e-6


class Piece(NamedTuple):
    """The part of a view that lies in one clip. It starts on a keyframe of the proxy video."""

    start: float
    end: float
    score: float
    clip: int
    view: int
    shot: int


def views_in(views: Views, clips: Iterable[int]) -> list[int]:
    spans = (clip_span(clip, views.video.duration_seconds) for clip in clips)
    return sorted({place for span in spans for place in views.between(*span)})


def pieces_of(views: Views, clips: Iterable[int], scores: Mapping[int, float]) -> list[Piece]:
    """In time order. `scores` has the views to keep."""
    return [
        Piece(
            max(start, float(views.start[view])),
            min(end, float(views.end[view])),
            scores[view],
            clip,
            view,
            int(views.shot[view]),
        )
        for clip in sorted(clips)
        for start, end in [clip_span(clip, views.video.duration_seconds)]
        for view in views.between(start, end)
        if view in scores
    ]


def whole(views: Views, scores: Mapping[int, float]) -> list[Piece]:
    """These clips, untrimmed."""
    seconds = views.video.duration_seconds
    return [Piece(*clip_span(c, seconds), scores[c], c, NO_VIEW, NO_VIEW) for c in sorted(scores)]


def completed(views: Views, pieces: Sequence[Piece]) -> list[Piece]:
    """A short shot may lie across two clips. While there is room, it gets its other part too."""
    clips, added = {piece.clip for piece in pieces}, list(pieces)
    for run in sorted(_runs(pieces), key=lambda run: -run[0].score):
        if _seconds(run) < _BRIEF_SECONDS:
            view, score = run[0].view, run[0].score
            its_clips = range(int(views.start[view] // CLIP_SECONDS), clip_count(views.end[view]))
            for piece in pieces_of(views, its_clips, {view: score}):
                beside = abs(piece.clip - run[0].clip) == 1 and piece not in added
                if beside and len(clips | {piece.clip}) <= MAX_PICKS:
                    clips.add(piece.clip)
                    added.append(piece)
    return sorted(added)


def without_slivers(pieces: Sequence[Piece]) -> list[Piece]:
    """No shot flashes by, even inside a span."""
    runs = (run for run in _runs(pieces) if _seconds(run) >= SHORTEST_SPAN_SECONDS)
    return [piece for run in runs for piece in run]


def shortened(pieces: Sequence[Piece], seconds: float) -> list[Piece]:
    """The best that fit. Only ends are cut off, so that each still starts on a keyframe."""
    if sum(piece.end - piece.start for piece in pieces) <= seconds:
        return list(pieces)
    kept, left = list[Piece](), seconds
    for piece in sorted(pieces, key=lambda p: (-p.score, p.start)):
        part = piece._replace(
            end=min(piece.end, int(1000 * (piece.start + left) + _ROUNDING) / 1000)
        )
        if part.end > part.start and part in without_slivers(sorted([*kept, part])):
            kept.append(part)
            left -= part.end - part.start
    return sorted(kept) or [pieces[0]._replace(end=min(pieces[0].end, pieces[0].start + seconds))]


def spans_of(pieces: Iterable[Piece]) -> tuple[Clip, ...]:
    return joined(Clip(*piece[:3]) for piece in pieces)


def _runs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Those that follow each other within one shot."""
    numbers = itertools.accumulate(
        (a.shot != b.shot or a.end != b.start for a, b in itertools.pairwise(pieces)), initial=0
    )
    for _, run in itertools.groupby(zip(numbers, pieces, strict=False), lambda pair: pair[0]):
        yield [piece for _, piece in run]


def _seconds(run: Sequence[Piece]) -> float:
    return run[-1].end - run[0].start + _ROUNDING
