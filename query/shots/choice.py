"""Settle a thumbnail's clips: the head's picks, the best views, and what evidence points to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gtpsearch.gtp.head.runner import Excerpt
from gtpsearch.gtp.head.selection import Pick
from gtpsearch.gtp.timeline import MAX_PICKS
from gtpsearch.indexer.lines import Line
from gtpsearch.query.ranking.evidence import Evidence, totals_of
from gtpsearch.query.shots.judge import Judge
from gtpsearch.query.views import Views

_FEW_PICKS = 3


@dataclass(frozen=True)
class Choice:
    """The head's `picks` with their chances, and `sure` clips that stay whatever they seem to show.

    Those were chosen by `people`, or hold the example's `frame`, or a `line` that matched.
    """

    picks: Mapping[int, float]
    sure: Sequence[int] = ()
    line: Line | None = None
    frame: bool = False
    people: bool = False

    def kinds(self, clips: Sequence[int]) -> tuple[str, ...]:
        """The kinds of evidence that put these clips in the thumbnail."""
        pointing = "people" if self.people else "frames" if self.frame else "words"
        kinds = {pointing if clip in self.sure or not self.picks else "pictures" for clip in clips}
        return tuple(kind for kind in (pointing, "pictures") if kind in kinds)


def choice_of(evidence: Sequence[Evidence], picks: Sequence[Pick]) -> Choice:
    """The clips that evidence points to. Unless it outweighs the pictures, picks fill up."""
    if chosen := next((one.clips for one in evidence if one.people), None):
        return Choice({}, chosen, people=True)
    pointing = next((one for one in evidence if one.clips), None)
    if pointing is None:
        return Choice({pick.clip: pick.chance for pick in picks})
    totals, sure = totals_of(evidence), pointing.clips[:MAX_PICKS]
    room = 0 if totals["proof"] > max(0, totals["hint"]) else MAX_PICKS - len(sure)
    others = sorted((pick for pick in picks if pick.clip not in sure), key=lambda p: -p.chance)
    chances = {pick.clip: pick.chance for pick in others[:room]}
    return Choice(chances, sure, pointing.line, frame=pointing.role == "source")


def with_best(picks: Sequence[Pick], excerpt: Excerpt, views: Views, judge: Judge) -> list[Pick]:
    """The best view is the poster, and may be the very frame that was given as the example.

    The pointer expects one scene, and may stop early where a subject returns in short shots. Views
    that are as good as the best then join its picks.
    """
    chances = {pick.clip: pick.chance for pick in sorted(picks, key=lambda pick: -pick.chance)}
    allowed, top = excerpt.clips[excerpt.pickable], max(chances.values())
    # A closing shot's only view may lie in a last clip that is too short for the head to pick.
    is_whole_shot = (views.shot == views.shot[judge.best]).sum() == 1
    best = int(views.clip[judge.best])
    if (best in allowed or is_whole_shot) and best not in chances:
        chances = dict([*chances.items()][: MAX_PICKS - 1]) | {best: top}
    if len(chances) < _FEW_PICKS:
        for view in judge.equals_of_best(np.flatnonzero(np.isin(views.clip, allowed))):
            if len(chances) < _FEW_PICKS:
                chances.setdefault(int(views.clip[view]), top)
    return [Pick(*pair) for pair in chances.items()]
