"""Moments: every range of a video that matches, by its pictures or by what is said."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import SHOWS_FIT, SURE_FIT
from gtpsearch.gtp.backbone.fit import luck
from gtpsearch.gtp.runtimes.on_numpy import sigmoid
from gtpsearch.query.result import Clip
from gtpsearch.query.shots.judge import Judge
from gtpsearch.query.views import Views

_POSSIBLE = 0.1
_TRANSITION_SECONDS = 2
_NEAR_CUT_SECONDS = 0.5


def moments_of(
    views: Views, judge: Judge, said: Sequence[Clip], chosen: Iterable[Clip]
) -> tuple[Clip, ...]:
    """In time order, and without overlap. What people have `chosen` always counts."""
    # Some frame fits any phrase a little. Where the words are said, that must not count.
    best_fit = judge.best_fit - luck(views.video.clip_count)
    seen = _seen(views, judge) if best_fit >= (SURE_FIT if said else 0) else ()
    ranges, found = [*seen, *chosen, *(_on_cuts(views, line) for line in said)], list[Clip]()
    for one in sorted(ranges, key=lambda one: one.start):
        if found and one.start <= found[-1].end:
            last = found.pop()
            one = Clip(last.start, max(last.end, one.end), max(last.score, one.score))
        if one.start < one.end:
            found.append(one)
    return tuple(found)


def _seen(views: Views, judge: Judge) -> Iterator[Clip]:
    """Matching shots that follow each other are one moment, with the transition between them."""
    chances = judge.chances(everything := np.arange(len(views)))
    # A shot that clearly shows it is held only to its own best, however good the video's is.
    own_best = np.full(len(views.shots.start), -np.inf)
    np.maximum.at(own_best, views.shot, judge.fits(everything))
    best_fits = np.where(own_best >= SHOWS_FIT, own_best, judge.best_fit)[views.shot]
    matches = judge.matches(everything, best_fits) > 0
    (places,) = np.nonzero(_steadied(views, matches, chances >= _POSSIBLE))
    gaps = views.start[places[1:]] - views.end[places[:-1]]
    apart = (np.diff(places) > 1) | (np.diff(views.shot[places]) > 1) | (gaps > _TRANSITION_SECONDS)
    for run in np.split(places, np.flatnonzero(apart) + 1) if len(places) else ():
        score = sigmoid(judge.fits(run).max() - luck(views.video.clip_count))
        yield Clip(float(views.start[run[0]]), float(views.end[run[-1]]), float(score))


def _steadied(
    views: Views, matches: NDArray[np.bool_], possible: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """One doubtful view does not split a shot that matches, or keep it from reaching its cut."""
    is_first, is_last = np.diff(views.shot, prepend=-1) != 0, np.diff(views.shot, append=-1) != 0
    before, after = np.roll(matches, 1), np.roll(matches, -1)
    return matches | (possible & (before | is_first) & (after | is_last) & ~(is_first & is_last))


def _on_cuts(views: Views, line: Clip) -> Clip:
    """It grows to a cut that is near, and never loses a word."""
    starts, ends = views.shots.start, views.shots.end
    start, end = max(0, line.start), min(line.end, views.video.duration_seconds)
    before = starts[(starts <= start) & (starts >= start - _NEAR_CUT_SECONDS) & (starts > 0)]
    after = ends[:-1][(ends[:-1] >= end) & (ends[:-1] <= end + _NEAR_CUT_SECONDS)]
    return Clip(float(max(before, default=start)), float(min(after, default=end)), line.score)
