"""Order videos for a sentence. This reads the backbone's features only, never the head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.bank import discounts
from gtpsearch.gtp.timeline import around
from gtpsearch.indexer.store import Store, Video
from gtpsearch.indexer.vectors import Match, VectorIndex

MAX_RESULTS = 1000
CUTOFF_SCORE = 0.5

_FIRST_CANDIDATES = 300
_FIRST_RESULTS = 24

# A video stands or falls by the passage around its best clip. Pooled whole, an hour of other
# footage would drown a short scene.
_PASSAGE_CLIPS = 9
_POOLING_TEMPERATURE = 0.05
# These map a margin to a score, and change no order. benchmarks/calibrate.py gives the cut-off.
_CUTOFF_MARGIN = 0.002
_MARGIN_SCALE = 0.02


@dataclass(frozen=True)
class Ranked:
    video: Video
    score: float


def rank(store: Store, vectors: VectorIndex, vector: Tensor, k: int) -> list[Ranked]:
    """Best first. A short list is the head of a long one.

    The first pages come from fewer candidates, which is quicker and nearly always the same. If a
    later candidate does beat one of them, it follows them, and its score is held down to theirs.
    """
    first = by_margin(store, vectors.search(vector.numpy(), _FIRST_CANDIDATES), vector)
    head = first[:_FIRST_RESULTS]
    if k <= len(head) or len(first) < _FIRST_RESULTS:
        return head[:k]
    everyone = by_margin(store, vectors.search(vector.numpy(), MAX_RESULTS), vector)
    shown = {entry.video for entry in head}
    rest = (Ranked(e.video, min(e.score, head[-1].score)) for e in everyone if e.video not in shown)
    return [*head, *rest][:k]


def by_margin(store: Store, matches: Sequence[Match], vector: Tensor) -> list[Ranked]:
    videos = store.videos([match.video for match in matches])
    passages = store.passages(
        {
            match.video: around(match.clip, _PASSAGE_CLIPS, videos[match.video].clip_count)
            for match in matches
            if match.video in videos
        }
    )
    if not passages:
        return []
    scores = to_scores(margins(list(passages.values()), vector)).tolist()
    ranked = (Ranked(videos[number], score) for number, score in zip(passages, scores, strict=True))
    return sorted(ranked, key=lambda entry: (-entry.score, entry.video.id))


def score(store: Store, video: Video, vector: Tensor) -> Ranked:
    passage = best_passage(store.clips(video).features, vector)
    return Ranked(video, float(to_scores(margins([passage], vector))[0]))


def best_passage(features: NDArray[np.floating], vector: Tensor) -> NDArray[np.floating]:
    best = int((torch.from_numpy(features).float() @ vector).argmax())
    return features[around(best, _PASSAGE_CLIPS, len(features))]


def margins(passages: Sequence[NDArray[np.floating]], vector: Tensor) -> NDArray[np.float32]:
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


def to_scores(margins: NDArray[np.float32]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp((_CUTOFF_MARGIN - margins.astype(np.float64)) / _MARGIN_SCALE))
