"""Pick the clips of known videos. What many searches and browsers ask for goes in one batch."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from cachetools import TTLCache

from gtpsearch.gtp.errors import ModelError
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.integrations.http import metrics
from gtpsearch.integrations.http.thumbnails.admission import Admission, Job
from gtpsearch.query.request import SearchRequest
from gtpsearch.query.result import Result
from gtpsearch.query.searcher import Searcher

_HITS_PER_JOB = 32
_SECONDS_BETWEEN_LOADS = 5
_BROWSER_SECONDS = 10
_REMEMBERED_PICKS, _REMEMBERED_SECONDS = 10_000, 600
# On a CPU, a sentence takes as long as about ten short videos, and 200 clips as one more.
_SENTENCE_WORK, _CLIPS_PER_WORK = 10, 200


class Wanted(NamedTuple):
    """Without a sentence, the clips that are typical of the video."""

    video: Video
    sentence: str | None


Picked = dict[Wanted, Result]
"""A video that has just been pruned is left out."""


class Picks:
    def __init__(self, store: Store, searcher: Callable[[], Searcher]) -> None:
        self._store, self._open_searcher = store, searcher
        self._searcher: Searcher | None = None
        self._loading, self._next_load = threading.Lock(), 0.0
        self._admission = Admission(self._run, _work)
        self._remembered: TTLCache[tuple[Wanted, bool], Future[Picked]] = TTLCache(
            _REMEMBERED_PICKS, _REMEMBERED_SECONDS
        )
        self._remembering = threading.Lock()
        metrics.WAITING.set_function(lambda: self._admission.waiting)

    @property
    def is_failing(self) -> bool:
        return self._searcher is None and bool(self._next_load)

    def warm(self) -> Searcher:
        """Takes seconds at first. A failure is tried again, but not by every search."""
        with self._loading:
            if self._searcher is None:
                if time.monotonic() < self._next_load:
                    raise ModelError("The models could not be loaded a moment ago.")
                try:
                    searcher, store = self._open_searcher(), self._store
                    any_video = list(store.videos(store.numbers()[:1]).values())
                    searcher.submit([SearchRequest("a first sentence", videos=any_video)]).result()
                except Exception:
                    self._next_load = time.monotonic() + _SECONDS_BETWEEN_LOADS
                    raise
                self._searcher = searcher
            return self._searcher

    def submit(self, wanted: Iterable[Wanted], deadline: float) -> dict[Wanted, "Future[Picked]"]:
        """Everyone's first hits go before anyone's later ones."""
        self.warm()
        distinct, futures = list(dict.fromkeys(wanted)), dict[Wanted, Future[Picked]]()
        for first in range(0, len(distinct), _HITS_PER_JOB):
            some = distinct[first : first + _HITS_PER_JOB]
            futures |= dict.fromkeys(some, self._admission.submit(Job(some, deadline, first)))
        return futures

    def remembered(self, wanted: Wanted, rough: bool) -> "Future[Picked]":
        """For browsers, which ask for a poster and then its video. They share it: do not cancel."""
        self.warm()
        with self._remembering:
            future = self._remembered.get((wanted, rough))
            if future is None or (future.done() and future.exception()):
                job = Job[Sequence[Wanted]]([wanted], time.monotonic() + _BROWSER_SECONDS)
                future = self._remembered[wanted, rough] = self._admission.submit(job)
            return future

    def _run(self, jobs: Sequence[Sequence[Wanted]]) -> list[Picked]:
        by_sentence: dict[str | None, dict[str, Video]] = {}
        for video, sentence in (wanted for job in jobs for wanted in job):
            by_sentence.setdefault(sentence, {})[video.id] = video
        requests = [
            SearchRequest(sentence, videos=list(videos.values()), typical=sentence is None)
            for sentence, videos in by_sentence.items()
        ]
        answers = zip(by_sentence.items(), self.warm().submit(requests).result(), strict=True)
        picked = {
            Wanted(videos[result.id], sentence): result
            for (sentence, videos), results in answers
            for result in results
        }
        metrics.BATCHES.observe(len(picked))
        return [{wanted: picked[wanted] for wanted in job if wanted in picked} for job in jobs]


def described(result: Result, sentence: str | None) -> dict[str, object]:
    """As JSON: the ranges, and how well the video fits."""
    ranges = {"clips": result.clips, "spans": result.spans}
    return {
        **{name: [dict(vars(one)) for one in some] for name, some in ranges.items()},
        **({"score": result.score, "sure": result.sure} if sentence else {}),
        **({"rough": True} if result.rough else {}),
    }


def _work(jobs: Sequence[Sequence[Wanted]]) -> float:
    wanted = [one for job in jobs for one in job]
    clips = sum(one.video.clip_count for one in wanted)
    sentences = {one.sentence for one in wanted} - {None}
    return len(wanted) + clips / _CLIPS_PER_WORK + _SENTENCE_WORK * len(sentences)
