"""From the clips that were picked for a video to what its thumbnail plays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtpsearch.gtp.timeline import FRAME_TOLERANCE_SECONDS, SHORTEST_SPAN_SECONDS, clip_span
from gtpsearch.query.result import Clip
from gtpsearch.query.shots.choice import Choice
from gtpsearch.query.shots.judge import Judge
from gtpsearch.query.shots.spans import (
    Piece,
    completed,
    pieces_of,
    shortened,
    spans_of,
    views_in,
    whole,
    without_slivers,
)
from gtpsearch.query.views import Views


@dataclass(frozen=True)
class Trimmed:
    clips: tuple[Clip, ...]
    spans: tuple[Clip, ...]
    poster: float


def trim(views: Views, judge: Judge, choice: Choice, seconds: float) -> Trimmed:
    """A pick that has nothing left is dropped, so a thumbnail may well be short."""
    pieces = _sure_pieces(views, judge, choice)
    if choice.picks:
        picked = _matching(views, judge, [c for c in choice.picks if c not in choice.sure])
        pieces = sorted([*pieces, *picked])
    if choice.picks or choice.frame:
        pieces = completed(views, pieces)
    pieces = without_slivers(pieces)
    if not choice.sure:
        pieces = pieces or _best(views, judge)
    # Where no shot is long enough, there is nothing to trim to.
    pieces = pieces or whole(views, dict.fromkeys(choice.sure, 1) or choice.picks)
    pieces, duration = shortened(pieces, seconds), views.video.duration_seconds
    chances = {p.clip: p.score for p in sorted(pieces, key=lambda p: p.score)}
    chances |= {clip: chance for clip, chance in choice.picks.items() if clip in chances}
    chances |= dict.fromkeys(choice.sure, 1.0)
    clips_kept = tuple(Clip(*clip_span(c, duration), chances[c]) for c in sorted(chances))
    return Trimmed(clips_kept, spans_of(pieces), _poster(views, judge, pieces))


def _matching(views: Views, judge: Judge, clips: Sequence[int]) -> list[Piece]:
    if not (places := views_in(views, clips)):
        return []
    pairs = zip(places, judge.matches(places).tolist(), strict=True)
    return pieces_of(views, clips, {place: chance for place, chance in pairs if chance})


def _sure_pieces(views: Views, judge: Judge, choice: Choice) -> list[Piece]:
    if choice.line and choice.line.start is not None and choice.line.end is not None:
        return _spoken(views, choice.sure, choice.line.start, choice.line.end)
    kept = {piece.view for piece in _matching(views, judge, choice.sure)} if choice.frame else set()
    for clip in choice.sure:
        if places := views_in(views, [clip]):
            # People choose a clip by its middle frame.
            middle = sum(clip_span(clip, views.video.duration_seconds)) / 2
            seen = [] if choice.frame else views.between(middle, middle + FRAME_TOLERANCE_SECONDS)
            kept.add(seen[0] if seen else places[judge.fits(places).argmax()])
    return pieces_of(views, choice.sure, dict.fromkeys(kept, 1.0))


def _spoken(views: Views, clips: Sequence[int], start: float, end: float) -> list[Piece]:
    """Speech runs on over cuts, so only the shots before and after it are left out."""
    shots = views.shots
    first = float(shots.start[shots.start <= start].max(initial=0))
    last = float(shots.end[shots.end >= end].min(initial=views.video.duration_seconds))
    untrimmed = whole(views, dict.fromkeys(clips, 1))
    pieces = (p._replace(start=max(p.start, first), end=min(p.end, last)) for p in untrimmed)
    return [piece for piece in pieces if piece.start < piece.end]


def _best(views: Views, judge: Judge) -> list[Piece]:
    """The best view that is long enough, for when none of the picks is."""
    lengths = (views.shots.end - views.shots.start)[views.shot]
    places = np.flatnonzero(judge.allowed & (lengths >= SHORTEST_SPAN_SECONDS))
    if not len(places):
        return []
    best = judge.best if judge.best in places else places[judge.cosines[views.row[places]].argmax()]
    own = pieces_of(views, [int(views.clip[best])], {int(best): float(judge.chances([best])[0])})
    return without_slivers(completed(views, own))


def _poster(views: Views, judge: Judge, pieces: Sequence[Piece]) -> float:
    """The best of the frames that were seen, in the views that the thumbnail plays."""
    places = sorted({place for piece in pieces for place in views.between(piece.start, piece.end)})
    inside = [p for p in places if any(s.start <= views.seconds[p] < s.end for s in pieces)]
    if not (places := inside or places):
        return (pieces[0].start + pieces[0].end) / 2
    places = [place for place in places if judge.allowed[place]] or places
    return round(float(views.seconds[places[judge.fits(places).argmax()]]), 3)
