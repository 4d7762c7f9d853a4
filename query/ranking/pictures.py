"""Evidence from pictures: how well a video's best passage fits the sentence and the example."""

from collections.abc import Sequence

import numpy as np

from gtpsearch.gtp.backbone.bank import discounts
from gtpsearch.gtp.backbone.calibration import (
    CUTOFF_MARGIN,
    CUTOFF_PICTURE_COSINE,
    PICTURE_SCALE,
    POOLING_TEMPERATURE,
    SENTENCE_SCALE,
)
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, padded, unit, widened
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered
from gtpsearch.query.ranking.inquiry import Inquiry

_PASSAGES_AT_ONCE = 16  # They stay in the processor's cache.


def find(inquiry: Inquiry, _: Gathered) -> dict[Video, Evidence]:
    """A sentence and an example count equally."""
    if not (candidates := inquiry.candidates):
        return {}
    passages, embedding, logits = list(candidates.values()), inquiry.embedding, []
    if embedding.sentence is not None:
        margins = passage_margins(passages, embedding.sentence.vector)
        logits.append((margins.astype(float) - CUTOFF_MARGIN) / SENTENCE_SCALE)
    if embedding.picture is not None:
        nearest = np.array([(widened(rows) @ embedding.picture).max() for rows in passages], float)
        logits.append((nearest - CUTOFF_PICTURE_COSINE) / PICTURE_SCALE)
    return {
        video: Evidence("pictures", "hint", logit)
        for video, logit in zip(candidates, np.mean(logits, 0).tolist(), strict=True)
    }


def passage_margins(passages: Sequence[Halves], vector: Floats) -> Floats:
    """How much better each passage fits this sentence than it fits sentences in general.

    A passage is pooled with more weight on the clips that fit.
    """
    pooled = np.empty((len(passages), len(vector)), np.float32)
    for first in range(0, len(passages), _PASSAGES_AT_ONCE):
        some = slice(first, first + _PASSAGES_AT_ONCE)
        features = widened(padded(passages[some]))
        weights = np.exp(features @ vector / np.float32(POOLING_TEMPERATURE))
        pooled[some] = (weights[:, None] @ features)[:, 0]
    pooled = unit(pooled)
    return pooled @ vector - discounts(pooled)
