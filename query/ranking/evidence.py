"""The one type that every kind of evidence has, and the one function that fuses them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.reader import Video

CUTOFF_SCORE = 0.5

Role = Literal["hint", "proof", "penalty", "source"]


@dataclass(frozen=True)
class Evidence:
    """One reason for a video's place, as a `logit`. Its `role` says how that counts in `fuse`.

    It may point to `clips` that the thumbnail must then hold, and to a `line` to show.
    """

    kind: str
    role: Role
    logit: float
    clips: tuple[int, ...] = ()
    line: Line | None = None


@dataclass(frozen=True)
class Ranked:
    video: Video
    score: float
    evidence: tuple[Evidence, ...]

    @property
    def line(self) -> Line | None:
        return next((one.line for one in self.evidence if one.line), None)

    def total(self, role: Role) -> float:
        return sum(one.logit for one in self.evidence if one.role == role)


Gathered = Mapping[Video, Sequence[Evidence]]


def fuse(found: Gathered) -> list[Ranked]:
    """Best first. The score is a logistic curve over the sum of the logits.

    - A hint counts for or against.
    - Beside a proof, hints can only add.
    - A penalty is taken off.
    - The source of an example goes first, with at least the best score.
    """
    entries = [Ranked(video, 0, tuple(evidence)) for video, evidence in found.items()]
    logits = list(map(_logit, entries))
    best, order = max(logits, default=0), []
    for entry, logit in zip(entries, logits, strict=True):
        leads = any(one.role == "source" for one in entry.evidence)
        order.append((not leads, -(max(best, entry.total("source")) if leads else logit), entry))
    order.sort(key=lambda row: (*row[:2], row[2].video.id))
    return [
        Ranked(e.video, 1 / (1 + math.exp(min(minus, 700))), e.evidence) for _, minus, e in order
    ]


def _logit(entry: Ranked) -> float:
    hints, proofs = entry.total("hint"), entry.total("proof")
    return (max(0, hints) + proofs if proofs else hints) - entry.total("penalty")
