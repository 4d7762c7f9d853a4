"""How well passages of video fit what was asked. Evidence is added up as logits."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.bank import discounts
from gtpsearch.indexer.line_search import LineMatch

CUTOFF_SCORE = 0.5
PASSAGE_CLIPS = 9
"""A video stands or falls by the passage around its best clip. Pooled whole, an hour of other
footage would drown a short scene."""

# A step of this size in the cosine is one in the logit.
SENTENCE_SCALE = 0.02
PICTURE_SCALE = 0.05

_POOLING_TEMPERATURE = 0.05
# benchmarks/calibrate.py gives these three.
_CUTOFF_MARGIN = 0.002
_CUTOFF_PICTURE_COSINE = 0.71
_UNWANTED_MARGIN = -0.001
_UNWANTED_WEIGHT = 2.0
_MOST_TERMS_COUNTED = 5

Passages = Sequence[NDArray[np.floating]]
Logits = NDArray[np.float64]


def margins(passages: Passages, vector: Tensor) -> NDArray[np.float32]:
    """How much better each passage fits this sentence than it fits sentences in general.

    A passage is pooled with more weight on the clips that fit.
    """
    features = torch.from_numpy(np.concatenate(passages)).float()
    weights = (features @ vector / _POOLING_TEMPERATURE).exp()
    starts = torch.tensor([0, *map(len, passages[:-1])]).cumsum(0)
    clips = torch.arange(len(features))
    sums = F.embedding_bag(clips, features, starts, mode="sum", per_sample_weights=weights)
    pooled = F.normalize(sums)
    return (pooled @ vector - discounts(pooled)).numpy()


def margin_logits(margins: NDArray[np.float32]) -> Logits:
    return (margins.astype(np.float64) - _CUTOFF_MARGIN) / SENTENCE_SCALE


def picture_logits(passages: Passages, picture: Tensor) -> Logits:
    """By the nearest clip."""
    cosines = [float((torch.from_numpy(rows).float() @ picture).max()) for rows in passages]
    return (np.array(cosines) - _CUTOFF_PICTURE_COSINE) / PICTURE_SCALE


def penalties(passages: Passages, unwanted: Tensor) -> Logits:
    excess = margins(passages, unwanted).astype(np.float64) - _UNWANTED_MARGIN
    return _UNWANTED_WEIGHT * excess.clip(min=0) / SENTENCE_SCALE


def line_logit(match: LineMatch, matching_videos: int) -> float:
    """Set by hand, against a clear sight's 3 to 5.

    A whole phrase should beat what only looks like it. A word that many videos say should not.
    """
    terms = min(match.found, _MOST_TERMS_COUNTED) * (1.5 if match.phrase else 1)
    return (terms + 2 / matching_videos**0.5) * (match.found / match.wanted) ** 2


def to_scores(logits: ArrayLike) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-np.asarray(logits, np.float64)))
