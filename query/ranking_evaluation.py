"""Score the ranking and the cut-off on searches whose right video is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.examples import Features
from gtpsearch.gtp.metrics import Estimate, bootstrap
from gtpsearch.gtp.timeline import around
from gtpsearch.query.scores import CUTOFF_SCORE, PASSAGE_CLIPS, margin_logits, margins, to_scores

SMALL_STORE_VIDEOS = 10


@dataclass(frozen=True)
class RankingScores:
    """Shares of the searches. A search is absent from a store that lacks its own video."""

    recall: dict[str, dict[str, Estimate]]
    right_videos_dropped: Estimate
    absent_rejected: Estimate
    absent_rejected_in_small_store: Estimate


def margin_table(sentences: Sequence[Sentence], videos: Sequence[Features]) -> NDArray[np.float32]:
    """What a search would find for each sentence (rows) and each video (columns)."""
    wide = [features.astype(np.float32) for features in videos]
    vectors = (sentence.vector for sentence in sentences)
    return np.stack([margins([_best_passage(f, v.numpy()) for f in wide], v) for v in vectors])


def _best_passage(
    features: NDArray[np.float32], vector: NDArray[np.float32]
) -> NDArray[np.float32]:
    return features[around(int((features @ vector).argmax()), PASSAGE_CLIPS, len(features))]


def evaluate_ranking(
    searches: Sequence[tuple[Sentence, str]], videos: Mapping[str, Features]
) -> RankingScores:
    """Each search ranks all of `videos`. Intervals come from resampling the right videos."""
    sentences, ids = [s for s, _ in searches], [video for _, video in searches]
    is_right = np.array(ids)[:, None] == np.array(list(videos))
    scores = to_scores(margin_logits(margin_table(sentences, list(videos.values()))))
    means = np.stack([features.mean(0, dtype=np.float32) for features in videos.values()])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    cosines = np.stack([sentence.vector.numpy() for sentence in sentences]) @ means.T

    def recall(table: NDArray[np.floating]) -> dict[str, Estimate]:
        ranks = (table >= table[is_right][:, None]).sum(1)  # A tie counts against the right video.
        return {f"R@{k}": bootstrap(ranks <= k, ids) for k in (1, 5, 10)}

    passes = scores >= CUTOFF_SCORE
    others = passes[~is_right].reshape(len(ids), -1)
    few_others = np.random.default_rng(0).permuted(others, axis=1)[:, :SMALL_STORE_VIDEOS]
    return RankingScores(
        recall={"cosine of the mean": recall(cosines), "gtpsearch": recall(scores)},
        right_videos_dropped=bootstrap(~passes[is_right], ids),
        absent_rejected=bootstrap(~others.any(1), ids),
        absent_rejected_in_small_store=bootstrap(~few_others.any(1), ids),
    )
