"""Score a head's thumbnails beside simple ways of choosing clips."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.head.runner import Excerpt, HeadRunner
from gtpsearch.gtp.head.selection import MAX_BATCH, excerpt, select
from gtpsearch.gtp.runtimes.on_numpy import widened
from gtpsearch.gtp.timeline import MAX_PICKS
from gtpsearch.gtp.training.agreement import agreement, consistency
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.metrics import Estimate, bootstrap, moment_f1

HEAD = "head"
CUES_ONLY = "head, cues only"
RANDOM = "random"
COSINE = "cosine"
SMOOTHED = "smoothed cosine"

_SCENES_PER_REEL = 8
_MAX_SCENE_CLIPS = 10
_MAX_REELS = 200
_RANDOM_DRAWS = 20

PickClips = Callable[[Sequence[Moment]], list[list[int]]]
"""Gives one to five clips for each moment, and never reads `right`."""


@dataclass(frozen=True)
class MomentScores:
    """`head_lead` is the head's F1 less this method's, paired by sentence."""

    f1: Estimate
    holds_right_clip: Estimate
    head_lead: Estimate
    mean_picks: float


@dataclass(frozen=True)
class AnnotatedScores:
    """The paper's measures by method, and the annotators' `consistency` where there are several."""

    methods: dict[str, dict[str, Estimate]]
    consistency: Estimate | None


def evaluate_moments(
    head: HeadRunner, moments: Sequence[Moment], pick: PickClips | None = None
) -> dict[str, MomentScores]:
    """By method. `pick` gives the head's own row. Intervals come from resampling the sources."""
    picks = _all_picks(head, moments, pick)
    f1 = {
        method: np.array([moment_f1(p, m.right) for p, m in zip(rows, moments, strict=True)])
        for method, rows in picks.items()
    }
    sources = [moment.source for moment in moments]
    return {
        method: MomentScores(
            f1=bootstrap(f1[method], sources),
            holds_right_clip=bootstrap(f1[method] > 0, sources),
            head_lead=bootstrap(f1[HEAD] - f1[method], sources),
            mean_picks=float(np.mean([len(row) for row in rows])),
        )
        for method, rows in picks.items()
    }


def evaluate_annotated(
    head: HeadRunner, moments: Sequence[Moment], pick: PickClips | None = None
) -> AnnotatedScores:
    """Random is drawn many times, so that it gives the level of chance and not one throw."""
    random = np.random.default_rng(0)
    pickable = [np.flatnonzero(moment.pickable) for moment in moments] * _RANDOM_DRAWS
    draws = [random.permutation(clips)[:MAX_PICKS].tolist() for clips in pickable]
    methods = {}
    for method, picks in (_all_picks(head, moments, pick) | {RANDOM: draws}).items():
        rows = [agreement(p, m.thumbnails) for p, m in zip(picks, itertools.cycle(moments))]
        sources = [moment.source for moment in moments] * (len(rows) // len(moments))
        methods[method] = {name: bootstrap([r[name] for r in rows], sources) for name in rows[0]}
    agreed = [(c, m.source) for m in moments if (c := consistency(m.thumbnails)) is not None]
    return AnnotatedScores(methods, bootstrap(*zip(*agreed, strict=True)) if agreed else None)


def _all_picks(
    head: HeadRunner, moments: Sequence[Moment], pick: PickClips | None
) -> dict[str, list[list[int]]]:
    picks = baseline_picks(moments)
    if any(moment.features.any() for moment in moments):
        picks[CUES_ONLY] = head_picks(head, moments, cues_only=True)
    else:
        del picks[COSINE], picks[SMOOTHED]
    return picks | {HEAD: pick(moments) if pick else head_picks(head, moments)}


def plain_reels(scenes: Sequence[Scene]) -> list[Moment]:
    """Seeded reels of eight random scenes, each at most 20 s, with a sentence for each scene.

    Joining features equals joining the videos with cuts off the clip grid, each scene starting at
    the phase at which the last ended: a clip is right exactly when its middle frame is the scene's.
    """
    random = np.random.default_rng(0)
    moments = []
    for _ in range(min(_MAX_REELS, len(scenes)) if len({s.source for s in scenes}) > 1 else 0):
        by_source = {scenes[n].source: scenes[n] for n in random.permutation(len(scenes))}
        chosen = list(by_source.values())[:_SCENES_PER_REEL]
        features = np.concatenate([scene.features[:_MAX_SCENE_CLIPS] for scene in chosen])
        pickables = [scene.pickable[:_MAX_SCENE_CLIPS] for scene in chosen]
        pickable = np.concatenate(pickables)
        owners = np.repeat(np.arange(len(chosen)), [len(part) for part in pickables])
        for owner, scene in enumerate(chosen):
            sentence = scene.sentences[int(random.integers(len(scene.sentences)))]
            # Scenes recur between reels, so it is they that are resampled, not the reels.
            moments.append(Moment(sentence, features, owners == owner, pickable, scene.source))
    return moments


def excerpts_of(head: HeadRunner, moments: Sequence[Moment]) -> Iterator[list[Excerpt]]:
    """A batch at a time."""
    encodings: dict[int, NDArray[np.float16]] = {}
    for first in range(0, len(moments), MAX_BATCH):
        excerpts = []
        for m in moments[first : first + MAX_BATCH]:
            if id(m.features) not in encodings:  # The sentences of one video share its array.
                encodings[id(m.features)] = head.encode_video(m.features)
            excerpts.append(excerpt(m.sentence, m.features, encodings[id(m.features)], m.pickable))
        yield excerpts


def head_picks(
    head: HeadRunner, moments: Sequence[Moment], *, cues_only: bool = False
) -> list[list[int]]:
    return [
        [pick.clip for pick in thumbnail]
        for excerpts in excerpts_of(head, moments)
        for thumbnail in select(head, excerpts, cues_only=cues_only)
    ]


def baseline_picks(moments: Sequence[Moment], seed: int = 0) -> dict[str, list[list[int]]]:
    random = np.random.default_rng(seed)
    cosines: list[NDArray[Any]] = [
        widened(moment.features) @ moment.sentence.vector for moment in moments
    ]
    return {
        RANDOM: [top_clips(random.random(len(row))) for row in cosines],
        "clips 2 to 6": [list(range(len(row)))[1 : 1 + MAX_PICKS] or [0] for row in cosines],
        COSINE: [top_clips(row) for row in cosines],
        SMOOTHED: [
            top_clips(np.convolve(np.pad(row, 1, "edge"), [1, 1, 1], "valid")) for row in cosines
        ],
    }


def top_clips(scores: NDArray[np.floating]) -> list[int]:
    return sorted(np.argsort(-scores, kind="stable")[:MAX_PICKS].tolist())
