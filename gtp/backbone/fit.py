"""How well footage fits a sentence, on the one scale that every verdict uses.

A fit is a logit. It is 0 at the cut-off, and from SURE_FIT on, a match is sure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gtpsearch.gtp.backbone.adapter import Adapter, load_adapter
from gtpsearch.gtp.backbone.bank import discounts
from gtpsearch.gtp.backbone.calibration import (
    CHANCE_FIT_IN_AN_HOUR,
    CUTOFF_MARGIN,
    CUTOFF_PICTURE_COSINE,
    FOUND_IN_A_MINUTE,
    OUTSHONE_BY,
    PICTURE_SCALE,
    POOLING_TEMPERATURE,
    SENTENCE_SCALE,
    SURE_FIT,
    WORD_SCALE,
)
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.runtimes.on_numpy import (
    Floats,
    Halves,
    across_cores,
    cosines_of,
    padded,
    unit,
    widened,
)
from gtpsearch.gtp.timeline import CLIP_SECONDS, around

PASSAGE_CLIPS = 9
"""A video stands or falls by the passage around its best clip. Pooled whole, an hour of other
footage would drown a short scene."""

_TOKENS = (3, 6)  # Of a word and of a sentence, with the mark of the end.
_CLIPS_AT_ONCE = 1024
_PASSAGES_PER_THREAD = 150
_POOLED_AT_ONCE = 15  # They stay in the processor's cache.


@dataclass(frozen=True)
class Probe:
    """A sentence, ready to be held against features. Its adapted vector is `length * direction`."""

    direction: Floats
    length: float
    offset: float
    scale: float
    doubted: bool

    @classmethod
    def of(cls, sentence: Embedding, adapter: Adapter | None = None) -> Self:
        adapter, vector = adapter or load_adapter(), sentence.vector
        scale = float(np.interp(len(sentence.words), _TOKENS, (WORD_SCALE, SENTENCE_SCALE)))
        adapted = adapter.adapted(vector)
        length = float(np.linalg.norm(adapted))
        return cls(unit(adapted), length, adapter.offset_of(vector), scale, adapter.doubts(vector))

    def fits(self, cosines: Floats, discount: Floats) -> Floats:
        """From cosines to the `direction`, and the bank's discount for the same rows.

        For a sentence that is doubted, what would be sure is only possible, in the same order.
        """
        fits = (self.length * cosines + (self.offset - CUTOFF_MARGIN) - discount) / self.scale
        return np.minimum(fits - SURE_FIT, np.tanh(fits - SURE_FIT)) if self.doubted else fits

    def passage_fits(self, passages: Sequence[Halves]) -> Floats:
        """A passage is pooled with more weight on the clips that fit."""

        def pooled(some: Sequence[Halves]) -> Floats:
            features = widened(padded(some))
            weights = np.exp(features @ self.direction / np.float32(POOLING_TEMPERATURE))
            return (weights[:, None] @ features)[:, 0]

        def fits(some: Sequence[Halves]) -> Floats:
            rows = unit(np.concatenate(list(map(pooled, _parts(some, _POOLED_AT_ONCE)))))
            return self.fits(rows @ self.direction, discounts(rows))

        parts = across_cores(fits, _parts(passages, _PASSAGES_PER_THREAD))
        return np.concatenate([np.zeros(0, np.float32), *parts])

    def best_passage(self, features: Halves) -> Halves:
        best = int(cosines_of(features, self.direction).argmax())
        return features[around(best, PASSAGE_CLIPS, len(features))]

    def is_found_in(self, features: Halves) -> bool:
        """Whenever a search is sure of the video.

        A search must keep chance matches out of a whole library. Asked of one short video, a lower
        fit is as seldom wrong.
        """
        bar = np.interp(_way_to_an_hour(len(features)), (0, 1), (FOUND_IN_A_MINUTE, SURE_FIT))
        return bool(self.video_fit(features) >= bar)

    def video_fit(self, features: Halves) -> float:
        """What a search would make of a whole video's pictures."""
        return float(self.passage_fits([self.best_passage(features)])[0]) - luck(len(features))


def clip_fits(probes: Sequence[Probe], features: Halves) -> Floats:
    """(probes, T)."""
    fits = np.zeros((len(probes), len(features)), np.float32)
    for first in range(0, len(features) if probes else 0, _CLIPS_AT_ONCE):
        discount = discounts(some := widened(features[first : first + _CLIPS_AT_ONCE]))
        for row, probe in zip(fits, probes, strict=True):
            row[first : first + len(some)] = probe.fits(some @ probe.direction, discount)
    return fits


def luck(clips: int) -> float:
    """What to take off a video's fit. The longer it is, the likelier that some part fits anyway."""
    return CHANCE_FIT_IN_AN_HOUR * _way_to_an_hour(clips)


def _way_to_an_hour(clips: int) -> float:
    """0 up to a minute, and 1 for an hour."""
    return math.log(max(1, clips * CLIP_SECONDS / 60), 60)


def beside_best(fits: NDArray[np.floating]) -> NDArray[np.floating]:
    """Along the last axis, what is far under the best is lowered until it is no longer sure.

    The best shows how well the real thing fits, so those only resemble it. Neither the order nor
    the cut-off changes.
    """
    bar = np.maximum(SURE_FIT, fits.max(-1, keepdims=True) - OUTSHONE_BY)
    return np.where((fits > 0) & (fits < bar), fits * SURE_FIT / bar, fits)


def picture_fits(cosines: ArrayLike) -> Floats:
    """The same scale, for cosines to an example picture."""
    return (np.asarray(cosines, np.float32) - CUTOFF_PICTURE_COSINE) / PICTURE_SCALE


def _parts(passages: Sequence[Halves], size: int) -> list[Sequence[Halves]]:
    return [passages[first : first + size] for first in range(0, len(passages), size)]
