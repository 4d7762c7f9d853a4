"""Which clips show a concept, and whether a video has it at all."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.bank import clip_margins
from gtpsearch.gtp.backbone.calibration import (
    CONCEPT_SCALE,
    FOUND_IN_A_MINUTE,
    FOUND_IN_AN_HOUR,
    SHOWS_MARGIN,
)
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.gtp.timeline import CLIP_SECONDS

Scenario = Literal["together", "apart", "some", "none"]

SHOWS = 0.5
"""A clip shows a concept from this relevance on."""


def relevances(
    features: NDArray[np.float16], vectors: Floats, pickable: NDArray[np.bool_]
) -> Floats:
    """(concepts, T) from 0 to 1, and all zero for a concept that the video does not have.

    The longer the video, the likelier that some clip fits by chance, so the best must fit better.
    """
    fits = np.where(pickable, clip_margins(features, vectors), -0.5)
    minutes = max(1, len(features) * CLIP_SECONDS / 60)
    bar = FOUND_IN_A_MINUTE + (FOUND_IN_AN_HOUR - FOUND_IN_A_MINUTE) * math.log(minutes, 60)
    found = fits.max(1, keepdims=True) >= bar
    return (found / (1 + np.exp((SHOWS_MARGIN - fits) / CONCEPT_SCALE))).astype(np.float32)


def scenario_of(shown: Sequence[NDArray[np.bool_]] | NDArray[np.bool_]) -> Scenario:
    """From the clips or shots that show each concept."""
    found = [bool(row.any()) for row in shown]
    if not any(found):
        return "none"
    if not all(found):
        return "some"
    return "together" if np.all(shown, axis=0).any() else "apart"
