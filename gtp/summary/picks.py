"""Choose a summary's clips: what the query asks for, and what matters in the video anyway."""

import itertools
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import LASTING_SCALE, SAME_SHOT_COSINE
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.gtp.summary.concepts import SHOWS
from gtpsearch.gtp.summary.dpp import SEGMENT_CLIPS, SequentialDpp

_PAIRS_FROM_CLIPS = 30  # A minute of nothing but 2 s cuts is tiring to watch.
_TURNS_ALWAYS_GIVEN = 3
_REPEAT_NOVELTY = 0.15
_LASTING_POWER = 0.15
_BLANK_QUALITY = 1e-9


def summary_clips(
    features: NDArray[np.float16], pickable: NDArray[np.bool_], relevance: Floats, count: int
) -> list[int]:
    """`count` clips, in time order. `relevance` is (concepts, T).

    The concepts take turns, so a rare one is not crowded out, and every third turn is the story's.
    A concept that has only repeats left gives its turn to the story too.
    """
    shown = relevance >= SHOWS
    story = np.where(pickable, _importance(features), np.float32(_BLANK_QUALITY))
    qualities = story * shown * relevance * relevance.sum(0)  # Best where they appear together.
    dpp = SequentialDpp(features, np.concatenate([qualities, story[None]]))
    concepts = itertools.cycle(np.flatnonzero(shown.any(1)).tolist() or [None])
    turns: Counter[int] = Counter()
    picks: set[int] = set()
    for turn in itertools.count(1):
        clip = None
        first_round = turn <= shown.any(1).sum()
        if (turn % 3 or first_round) and (concept := next(concepts)) is not None:
            clip = dpp.best(concept)
            turns[concept] += 1
            spent = turns[concept] > _TURNS_ALWAYS_GIVEN
            if clip is not None and spent and dpp.novelty[clip] < _REPEAT_NOVELTY:
                clip = None
        if len(picks) >= count or (clip := dpp.best(-1) if clip is None else clip) is None:
            break
        shot = [clip, *(_partner(features, pickable, clip) if count >= _PAIRS_FROM_CLIPS else ())]
        for new in [c for c in shot if c not in picks][: count - len(picks)]:
            picks.add(new)
            dpp.add(new)
    return sorted(picks)


def _importance(features: NDArray[np.float16]) -> Floats:
    """A clip matters more the longer the camera stays on what it shows. A wipe stands alone."""
    parts = []
    for first in range(0, len(features), SEGMENT_CLIPS):
        own = features[first : first + SEGMENT_CLIPS].astype(np.float32)
        near = features[max(0, first - SEGMENT_CLIPS) : first + 2 * SEGMENT_CLIPS]
        parts.append(np.exp((own @ near.astype(np.float32).T - 1) / LASTING_SCALE).sum(1))
    return np.concatenate(parts) ** _LASTING_POWER


def _partner(features: NDArray[np.float16], pickable: NDArray[np.bool_], clip: int) -> list[int]:
    """The neighbour that goes on with the same shot, if one does."""
    feature = features[clip].astype(np.float32)
    beside = [c for c in (clip + 1, clip - 1) if 0 <= c < len(features) and pickable[c]]
    return [c for c in beside if features[c] @ feature >= SAME_SHOT_COSINE][:1]
