"""Which clips show a concept, and whether a video has it at all."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray

from gtpsearch.gtp.bank import discounts
from gtpsearch.gtp.timeline import CLIP_SECONDS

Scenario = Literal["together", "apart", "some", "none"]

SHOWS = 0.5
"""A clip shows a concept from this relevance on."""

# benchmarks/calibrate.py gives these three.
SHOWS_MARGIN = 0.021
_FOUND_IN_A_MINUTE = 0.034
_FOUND_IN_AN_HOUR = 0.043
_MARGIN_SCALE = 0.01
_CLIPS_AT_ONCE = 1024

Floats = NDArray[np.float32]


def margins(features: NDArray[np.float16], vectors: Floats) -> Floats:
    """(concepts, T): how much better a clip fits each vector than it fits sentences in general."""
    parts = []
    for first in range(0, len(features), _CLIPS_AT_ONCE):
        some = torch.from_numpy(features[first : first + _CLIPS_AT_ONCE]).float()
        parts.append(torch.from_numpy(vectors) @ some.T - discounts(some))
    return torch.cat(parts, 1).numpy()


def relevances(
    features: NDArray[np.float16], vectors: Floats, pickable: NDArray[np.bool_]
) -> Floats:
    """(concepts, T) from 0 to 1, and all zero for a concept that the video does not have.

    The longer the video, the likelier that some clip fits by chance, so the best must fit better.
    """
    fits = np.where(pickable, margins(features, vectors), -0.5)
    minutes = max(1, len(features) * CLIP_SECONDS / 60)
    bar = _FOUND_IN_A_MINUTE + (_FOUND_IN_AN_HOUR - _FOUND_IN_A_MINUTE) * math.log(minutes, 60)
    found = fits.max(1, keepdims=True) >= bar
    return (found / (1 + np.exp((SHOWS_MARGIN - fits) / _MARGIN_SCALE))).astype(np.float32)


def scenario_of(shown: Sequence[NDArray[np.bool_]] | NDArray[np.bool_]) -> Scenario:
    """From the clips or shots that show each concept."""
    found = [bool(row.any()) for row in shown]
    if not any(found):
        return "none"
    if not all(found):
        return "some"
    return "together" if np.all(shown, axis=0).any() else "apart"
