"""The one type that every kind of evidence has, and the one function that fuses them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gtpsearch.gtp.backbone.calibration import SURE_FIT
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.reader import Video

CUTOFF_SCORE = 0.5

Role = Literal["hint", "proof", "penalty", "source"]


@dataclass(frozen=True)
class Evidence:
    """One reason for a video's place, as a `logit`. Its `role` says how that counts in `fuse`.

    It may point to `clips` that the thumbnail must then hold, and to a `line` to show. If it is
    `enough`, the video is a sure match however weak the logit. `people` chose the clips.
    """

    kind: str
    role: Role
    logit: float
    clips: tuple[int, ...] = ()
    line: Line | None = None
    enough: bool = False
    people: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ranked:
    video: Video
    score: float
    evidence: tuple[Evidence, ...]

    @property
    def line(self) -> Line | None:
        return next((one.line for one in self.evidence if one.line), None)


Gathered = Mapping[Video, Sequence[Evidence]]


def fuse(found: Gathered) -> list[Ranked]:
    """Best first. The score is a logistic curve over the sum of the logits.

    - A hint counts for or against.
    - Beside a proof, hints can only add.
    - A penalty is taken off.
    - The source of an example goes first, with at least the best score.
    """
    totals = {video: totals_of(evidence) for video, evidence in found.items()}
    logits = {video: _support(found[video], t) - t["penalty"] for video, t in totals.items()}
    best = max(logits.values(), default=0)
    sources = {video: max(best, t["source"]) for video, t in totals.items() if t["source"]}
    order = sorted((logits | sources).items(), key=lambda v: (v[0] not in sources, -v[1], v[0].id))
    return [Ranked(video, logistic(logit), tuple(found[video])) for video, logit in order]


def _support(evidence: Sequence[Evidence], totals: Mapping[Role, float]) -> float:
    if not totals["proof"]:
        return totals["hint"]
    logit = max(0, totals["hint"]) + totals["proof"]
    # Those that are raised to sure keep their order.
    return max(logit, SURE_FIT + logit / 100) if any(one.enough for one in evidence) else logit


def totals_of(evidence: Iterable[Evidence]) -> dict[Role, float]:
    totals: dict[Role, float] = {"hint": 0, "proof": 0, "penalty": 0, "source": 0}
    for one in evidence:
        totals[one.role] += one.logit
    return totals


def logistic(logit: float) -> float:
    return 1 / (1 + math.exp(min(-logit, 700)))  # Any more would overflow.
