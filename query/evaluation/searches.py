"""Put labelled sentences through a `Searcher`, so that `eval` scores what users get."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.runtimes.on_numpy import unit, widened
from gtpsearch.gtp.training.evaluation import head_picks
from gtpsearch.gtp.training.examples import Moment
from gtpsearch.gtp.training.metrics import Estimate, bootstrap
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.embedder import Embedder
from gtpsearch.query.evaluation.labelled import Labelled
from gtpsearch.query.ranking.evidence import CUTOFF_SCORE
from gtpsearch.query.request import SearchRequest
from gtpsearch.query.result import Result, clip_numbers
from gtpsearch.query.searcher import Searcher

SMALL_STORE_VIDEOS = 10

_RECALLS = (1, 5, 10)
_REQUESTS_PER_CALL = 64


@dataclass(frozen=True)
class RankingScores:
    """Shares of the searches. A search is absent from a store that lacks its own video."""

    recall: dict[str, dict[str, Estimate]]
    right_videos_dropped: Estimate
    absent_rejected: Estimate
    absent_rejected_in_small_store: Estimate


class CachedEmbedder(Embedder):
    """It takes the sentences that `load_labelled` has just embedded."""

    def _embed(self, texts: Sequence[str]) -> Iterable[Embedding]:
        return map(as_english, embed_cached(texts, device=self.device).values())


class Evaluator:
    def __init__(
        self,
        searcher: Searcher,
        labelled: Labelled,
        on_progress: Callable[[str, float, int], None] = lambda *_: None,
    ) -> None:
        self._searcher, self._labelled, self._on_progress = searcher, labelled, on_progress

    def pick(self, moments: Sequence[Moment]) -> list[list[int]]:
        """A reel or a segment is no stored video, so it goes straight to the searcher's head."""
        videos = {video.id: video for video in self._labelled.videos}
        searches = [moment.search for moment in moments if moment.search]
        found = self.answers([SearchRequest(text, videos=[videos[id_]]) for text, id_ in searches])
        searched = (clip_numbers(result.clips) for (result,) in found)
        others = iter(head_picks(self._searcher.picker.head, [m for m in moments if not m.search]))
        return [next(searched if moment.search else others) for moment in moments]

    def ranking(self) -> RankingScores:
        """Each search ranks all labelled videos. Intervals come from resampling the right ones."""
        searches, videos = self._labelled.searches, list(self._labelled.videos)
        ids, random = [video.id for _, video in searches], np.random.default_rng(0)

        def with_a_few_others(right: Video) -> list[Video]:
            drawn = [videos[n] for n in random.permutation(len(videos))[: SMALL_STORE_VIDEOS + 1]]
            return [right, *[video for video in drawn if video != right][:SMALL_STORE_VIDEOS]]

        def scores(requests: Sequence[SearchRequest]) -> tuple[NDArray[Any], list[list[float]]]:
            """The right video's, or -1 where it is not among the results, and the others'."""
            pairs = list(zip(self.answers(requests), ids, strict=True))
            own = [next((r.score for r in found if r.id == id_), -1) for found, id_ in pairs]
            return np.array(own), [[r.score for r in found if r.id != id_] for found, id_ in pairs]

        def rejected(others: list[list[float]]) -> Estimate:
            return bootstrap([max(row) < CUTOFF_SCORE for row in others], ids)

        def recall(ranks: NDArray[Any]) -> dict[str, Estimate]:
            return {f"R@{k}": bootstrap(ranks <= k, ids) for k in _RECALLS}

        ask = partial(SearchRequest, k=max(_RECALLS) + 1, all=True, thumbnails=False)
        own, others = scores([ask(text, among=videos) for text, _ in searches])
        # A tie counts against the right video.
        ranks = [1 + sum(s >= score for s in row) for score, row in zip(own, others, strict=True)]
        own, few = scores([ask(text, videos=with_a_few_others(right)) for text, right in searches])
        return RankingScores(
            {
                "cosine of the mean": recall(self._cosine_ranks()),
                "gtpsearch": recall(np.array(ranks)),
            },
            right_videos_dropped=bootstrap(own < CUTOFF_SCORE, ids),
            absent_rejected=rejected(others),
            absent_rejected_in_small_store=rejected(few),
        )

    def answers(self, requests: Sequence[SearchRequest]) -> Iterator[list[Result]]:
        for first in range(0, len(requests), _REQUESTS_PER_CALL):
            some = requests[first : first + _REQUESTS_PER_CALL]
            yield from self._searcher.submit([replace(r, corrections=False) for r in some]).result()
            self._on_progress("Searching", first + len(some), len(requests))

    def _cosine_ranks(self) -> NDArray[np.int64]:
        searches, videos = self._labelled.searches, self._labelled.videos
        sentences = self._searcher.embedder.sentences([text for text, _ in searches])
        means = unit(np.stack([widened(features).mean(0) for features in videos.values()]))
        cosines = np.stack([sentences[text].vector for text, _ in searches]) @ means.T
        places = {video: place for place, video in enumerate(videos)}
        own = cosines[np.arange(len(searches)), [places[video] for _, video in searches]]
        return (cosines >= own[:, None]).sum(1)


@contextmanager
def evaluating(
    labelled: Labelled,
    head: StrPath,
    device: str,
    on_progress: Callable[[str, float, int], None] = lambda *_: None,
) -> Iterator[Evaluator]:
    with Searcher(labelled.store, head=head, device=device) as searcher:
        searcher.embedder = CachedEmbedder(searcher.embedder.device)
        yield Evaluator(searcher, labelled, on_progress)
