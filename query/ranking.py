"""Order videos for a sentence. This reads the backbone's features only, never the head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.bank import BANK_NEIGHBOURS, load_bank
from gtpsearch.gtp.timeline import around
from gtpsearch.indexer.store import Store, Video
from gtpsearch.indexer.vectors import VectorIndex

MAX_RESULTS = 1000
CUTOFF_SCORE = 0.5

# A video stands or falls by the passage around its best clip. Pooled whole, an hour of other
# footage would drown a short scene.
_PASSAGE_CLIPS = 9
_POOLING_TEMPERATURE = 0.05
_BANK_WEIGHT = 0.5
# These map a margin to a score, and change no order. benchmarks/calibrate.py gives the cut-off.
_CUTOFF_MARGIN = 0.002
_MARGIN_SCALE = 0.02

Vector = NDArray[np.float32]


@dataclass(frozen=True)
class Ranked:
    video: Video
    score: float


def rank(store: Store, vectors: VectorIndex, vector: Vector) -> list[Ranked]:
    """Best first. The candidates never depend on k, so a short list is the head of a long one."""
    matches = vectors.search(vector, MAX_RESULTS)
    videos = store.videos([match.video for match in matches])
    found = [(videos[match.video], match.clip) for match in matches if match.video in videos]
    if not found:
        return []
    passages = store.features(
        (video, around(clip, _PASSAGE_CLIPS, video.clip_count)) for video, clip in found
    )
    ranked = (
        Ranked(video, float(score))
        for (video, _), score in zip(found, to_scores(margins(passages, vector)), strict=True)
    )
    return sorted(ranked, key=lambda entry: (-entry.score, entry.video.id))


def best_passage(features: NDArray[np.floating], vector: Vector) -> NDArray[np.floating]:
    return features[around(int((features @ vector).argmax()), _PASSAGE_CLIPS, len(features))]


def margins(passages: Sequence[NDArray[np.floating]], vector: Vector) -> NDArray[np.float32]:
    """How much better each passage fits this sentence than it fits sentences in general.

    A passage is pooled with more weight on the clips that fit. Some footage is close to every
    sentence, so part of its mean cosine to its nearest sentences in the bank is taken off.
    """
    features = np.concatenate(passages).astype(np.float32)
    weights = np.exp(features @ vector / _POOLING_TEMPERATURE)
    starts = np.cumsum([0, *map(len, passages[:-1])])
    pooled = np.add.reduceat(features * weights[:, None], starts)
    pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
    nearest = np.partition(pooled @ load_bank().T, -BANK_NEIGHBOURS)[:, -BANK_NEIGHBOURS:]
    return pooled @ vector - _BANK_WEIGHT * nearest.mean(1)


def to_scores(margins: NDArray[np.float32]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp((_CUTOFF_MARGIN - margins.astype(np.float64)) / _MARGIN_SCALE))
