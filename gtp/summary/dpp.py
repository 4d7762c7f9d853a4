"""A sequential determinantal point process (Gong et al., NeurIPS 2014) over a video's clips.

The video is cut into segments. A pick must differ from the picks in its own segment and the two
beside it, but not from those far away, so a place that the story returns to can appear again. The
kernel is L = diag(q) S diag(q). Adding clip i multiplies the determinant by q_i^2 times what is
left of S_ii given the picks near it, which an incremental Cholesky factor keeps up to date.
"""

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import LOOK_SCALE
from gtpsearch.gtp.runtimes.on_numpy import Floats

SEGMENT_CLIPS = 150

_TIME_WEIGHT = 0.03  # So that among equal pictures, those far apart are preferred.
_TIME_SCALE_CLIPS = 30


class SequentialDpp:
    """Each row of `qualities` (R, T) is one way to weigh the clips, as q^2. Zero rules one out."""

    def __init__(self, features: NDArray[np.float16], qualities: Floats) -> None:
        self._features, self._qualities = features, qualities
        self.novelty = np.ones(len(features), np.float32)
        """From 1 for a clip unlike any pick near it, to 0 for one that is picked."""
        segments = -(-len(features) // SEGMENT_CLIPS)
        self._factors: list[list[Floats]] = [[] for _ in range(segments)]
        self._gains = np.zeros((len(qualities), segments), np.float32)
        self._best = np.zeros((len(qualities), segments), np.intp)
        for segment in range(segments):
            self._rank(segment)

    def best(self, row: int) -> int | None:
        """The clip that would raise the determinant most."""
        segment = self._gains[row].argmax()
        return int(self._best[row, segment]) if self._gains[row, segment] > 0 else None

    def add(self, clip: int) -> None:
        home = clip // SEGMENT_CLIPS
        feature = self._features[clip].astype(np.float32)
        for segment in range(max(0, home - 1), min(len(self._factors), home + 2)):
            own, near = self._span(segment, 0), self._span(segment, 1)
            looks = np.exp((np.einsum("td,d->t", self._features[near], feature) - 1) / LOOK_SCALE)
            times = np.exp(-np.abs(np.arange(near.start, near.stop) - clip) / _TIME_SCALE_CLIPS)
            row = ((1 - _TIME_WEIGHT) * looks + _TIME_WEIGHT * times).astype(np.float32)
            at, factor = clip - near.start, self._factors[segment]
            if factor:
                earlier = np.stack(factor)
                row -= earlier[:, at] @ earlier
            row /= np.sqrt(max(row[at], np.float32(1e-3)))
            factor.append(row)
            left = self.novelty[own] - row[own.start - near.start : own.stop - near.start] ** 2
            self.novelty[own] = np.where(self.novelty[own] > 0, left.clip(1e-6), 0)
            self.novelty[clip] = 0
            self._rank(segment)

    def _span(self, segment: int, reach: int) -> slice:
        start, stop = (segment - reach) * SEGMENT_CLIPS, (segment + reach + 1) * SEGMENT_CLIPS
        return slice(max(0, start), min(len(self._features), stop))

    def _rank(self, segment: int) -> None:
        own = self._span(segment, 0)
        gains = self._qualities[:, own] * self.novelty[own]
        self._gains[:, segment], self._best[:, segment] = gains.max(1), own.start + gains.argmax(1)
