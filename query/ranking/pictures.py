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
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, across_cores, padded, unit, widened
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered
from gtpsearch.query.ranking.inquiry import Inquiry

_PASSAGES_PER_THREAD = 150
_POOLED_AT_ONCE = 15  # They stay in the processor's cache.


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

    def pooled(some: Sequence[Halves]) -> Floats:
        features = widened(padded(some))
        weights = np.exp(features @ vector / np.float32(POOLING_TEMPERATURE))
        return (weights[:, None] @ features)[:, 0]

    def margins(some: Sequence[Halves]) -> Floats:
        rows = unit(np.concatenate(list(map(pooled, _parts(some, _POOLED_AT_ONCE)))))
        return rows @ vector - discounts(rows)

    parts = across_cores(margins, _parts(passages, _PASSAGES_PER_THREAD))
    return np.concatenate([np.zeros(0, np.float32), *parts])


def _parts(passages: Sequence[Halves], size: int) -> list[Sequence[Halves]]:
    return [passages[first : first + size] for first in range(0, len(passages), size)]
