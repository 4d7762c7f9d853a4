"""Which clips show a concept, and whether a video has it at all."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import CONCEPT_SCALE, SHOWS_FIT
from gtpsearch.gtp.backbone.fit import Probe, clip_fits
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, sigmoid

Scenario = Literal["together", "apart", "some", "none"]

SHOWS = 0.5
"""A clip shows a concept from this relevance on."""


def relevances(features: Halves, probes: Sequence[Probe], pickable: NDArray[np.bool_]) -> Floats:
    """(concepts, T) from 0 to 1, and all zero for a concept that the video does not have."""
    fits = np.where(pickable, clip_fits(probes, features), -np.inf)
    found = np.array([probe.is_found_in(features) for probe in probes], np.bool_)
    shows_from = fits.max(1, keepdims=True).clip(max=SHOWS_FIT)
    return (found[:, None] * sigmoid((fits - shows_from) / CONCEPT_SCALE)).astype(np.float32)


def scenario_of(shown: Sequence[NDArray[np.bool_]] | NDArray[np.bool_]) -> Scenario:
    """From the clips or shots that show each concept."""
    found = [bool(row.any()) for row in shown]
    if not any(found):
        return "none"
    if not all(found):
        return "some"
    return "together" if np.all(shown, axis=0).any() else "apart"
