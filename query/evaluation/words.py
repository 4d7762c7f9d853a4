"""The word benchmark: how far the results of short searches can be trusted.

A video is right for a word if three of its captions name it, wrong if none does, and else ignored.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from gtpsearch.gtp.backbone.calibration import SURE_SCORE
from gtpsearch.gtp.backbone.fit import beside_best
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.runtimes.on_numpy import sigmoid
from gtpsearch.gtp.training.metrics import Estimate, bootstrap
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.evaluation.searches import Evaluator
from gtpsearch.query.ranking.evidence import CUTOFF_SCORE
from gtpsearch.query.request import MAX_RESULTS, SearchRequest

NAMING_CAPTIONS = 3
LIBRARY_VIDEOS = 100
RESULTS_COUNTED = 12

_LIBRARIES = 50

Scores = NDArray[np.floating]
Mentions = NDArray[np.integer]
"""Both are (words, videos). A mention is a caption that names the word."""


@dataclass(frozen=True)
class ListScores:
    """`no_result` is the share of empty lists, once every video that names the word is removed.

    `precision` is None if no search had a result that is right or wrong.
    """

    precision: Estimate | None
    recall: Estimate
    no_result: Estimate


@dataclass(frozen=True)
class WordScores:
    """`lists` has the "sure" and "all" results, by the number of videos in a library."""

    lists: dict[int, dict[str, ListScores]]
    mean_average_precision: Estimate


def evaluate_words(
    evaluator: Evaluator, words: Sequence[str], captions: Mapping[Video, Sequence[str]]
) -> WordScores:
    """Each video is judged once and alone. `list_scores` then sets it beside a library's best."""
    videos = list(captions)
    mentions = np.array([[_mentions(word, captions[video]) for video in videos] for word in words])
    if not (mentions >= NAMING_CAPTIONS).any():
        raise InputError(f"None of the words is named by {NAMING_CAPTIONS} captions of one video.")
    scores: list[dict[str, float]] = [{} for _ in words]
    for some in in_batches(videos, MAX_RESULTS):
        requests = [SearchRequest(word, videos=some, thumbnails=False) for word in words]
        for row, results in zip(scores, evaluator.answers(requests), strict=True):
            row |= {result.id: result.score for result in results}
    return word_scores(np.array([[row[video.id] for video in videos] for row in scores]), mentions)


def word_scores(scores: Scores, mentions: Mentions) -> WordScores:
    """Intervals come from resampling the words."""
    count, bars = scores.shape[1], {"sure": SURE_SCORE, "all": CUTOFF_SCORE}
    lists = {
        size: {name: list_scores(scores, mentions, bar, size) for name, bar in bars.items()}
        for size in (min(LIBRARY_VIDEOS, count), count)
    }
    precisions = average_precisions(scores, mentions)
    return WordScores(lists, bootstrap(precisions, range(len(precisions))))


def list_scores(scores: Scores, mentions: Mentions, bar: float, size: int) -> ListScores:
    """Of the first results from `bar` on, in random libraries of `size` videos.

    Precision and recall count only the searches that have a right video in their library.
    """
    random, count = np.random.default_rng(0), scores.shape[1]
    hits, judged, findable, empty = (np.zeros(len(scores)) for _ in range(4))
    orders = [random.permutation(count) for _ in range(_LIBRARIES if size < count else 1)]
    libraries = [o[n : n + size] for o in orders for n in range(0, count - size + 1, size)]
    for library in libraries:
        own, named = scores[:, library], mentions[:, library]
        rights = (named >= NAMING_CAPTIONS).sum(1)
        first = np.argsort(-own, kind="stable")[:, :RESULTS_COUNTED]
        passes = sigmoid(beside_best(logit(own.clip(1e-12, 1 - 1e-12)))) >= bar
        shown = np.take_along_axis(passes, first, 1)
        named_first = np.take_along_axis(named, first, 1)
        found = (shown & (named_first >= NAMING_CAPTIONS)).sum(1)
        hits += found
        judged += (found + (shown & (named_first == 0)).sum(1)) * (rights > 0)
        findable += rights.clip(max=RESULTS_COUNTED)
        empty += ~((own >= bar) & (named == 0)).any(1)
    return ListScores(
        _share(hits, judged) if judged.any() else None,
        _share(hits, findable),
        _share(empty, np.full(len(scores), len(libraries))),
    )


def average_precisions(scores: Scores, mentions: Mentions) -> list[float]:
    """For each word that has a right video. A tie counts against the right one."""
    precisions = []
    for row, named in zip(scores, mentions, strict=True):
        right, wrong = np.sort(row[named >= NAMING_CAPTIONS])[::-1], row[named == 0]
        if len(right):
            places = np.arange(1, len(right) + 1)
            precisions.append(float(np.mean(places / (places + (wrong >= right[:, None]).sum(1)))))
    return precisions


def _mentions(word: str, captions: Sequence[str]) -> int:
    pattern = re.compile(rf"(?<!\w){re.escape(word)}(s|es)?(?!\w)")
    return sum(bool(pattern.search(caption)) for caption in captions)


def _share(counts: NDArray[np.float64], totals: NDArray[np.float64]) -> Estimate:
    (words,) = np.nonzero(totals)
    return bootstrap(counts[words] / totals[words], words.tolist(), totals[words])
