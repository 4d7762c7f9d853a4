"""Measures of thumbnails, and their uncertainty."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS, clip_count

_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def right_clips(start: float, end: float, duration_seconds: float) -> NDArray[np.bool_]:
    """A clip is right if at least 1 s of it lies in the sentence's interval."""
    starts = np.arange(clip_count(duration_seconds)) * CLIP_SECONDS
    ends = np.minimum(starts + CLIP_SECONDS, duration_seconds)
    return np.minimum(ends, end) - np.maximum(starts, start) >= CLIP_SECONDS / 2 - 1e-9


def moment_f1(picks: Collection[int], right: NDArray[np.bool_]) -> float:
    """Precision is over the picks, and recall over as many right clips as a thumbnail can hold."""
    hits = int(right[list(picks)].sum())
    return 2 * hits / (len(picks) + min(MAX_PICKS, int(right.sum())))


def bootstrap(values: ArrayLike, groups: Sequence[Hashable], weights: ArrayLike = 1) -> Estimate:
    """Whole groups are resampled, since the sentences of one video rise and fall together.

    Pass differences for a paired comparison.
    """
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    members = [numbers[group] for group in groups]
    shares = np.broadcast_to(np.asarray(weights, float), len(members))
    sums, sizes = np.bincount(members, shares * np.asarray(values)), np.bincount(members, shares)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    low, high = np.quantile(
        [sums[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975]
    )
    return Estimate(float(sums.sum() / sizes.sum()), float(low), float(high))
