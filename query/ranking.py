"""Order videos for a search. This reads the backbone's features and the words, never the head."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from gtpsearch.gtp.timeline import around
from gtpsearch.indexer.line_search import LineMatch
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store import Store, Video
from gtpsearch.indexer.stored_clips import read_passages
from gtpsearch.indexer.vectors import Match, VectorIndex, exact_search
from gtpsearch.query import scores
from gtpsearch.query.intent import Intent

MAX_RESULTS = 1000

_FIRST_CANDIDATES = 300
_FIRST_RESULTS = 24
_EXACT_CLIPS = 30_000  # So few are read from the store about as fast as an index is searched.
_ELSEWHERE_SHARE = 0.5  # Of the penalty, for an unwanted thing outside the passage that matched.


@dataclass(frozen=True)
class Ranked:
    """It is `mostly_heard` if its `line` counted for more than its pictures.

    An example picture is a frame of one of its `frame_clips`.
    """

    video: Video
    score: float
    line: Line | None = None
    mostly_heard: bool = False
    frame_clips: tuple[int, ...] = ()


class Ranker:
    def __init__(self, store: Store, vectors: VectorIndex | None) -> None:
        """Without `vectors`, every clip is read."""
        self._store, self._vectors = store, vectors

    def rank(
        self,
        intent: Intent,
        k: int,
        among: Collection[Video] | None = None,
        lines: Mapping[int, LineMatch] | None = None,
    ) -> list[Ranked]:
        """Best first. A short list is the head of a long one.

        The first pages come from fewer candidates, which is quicker and nearly always the same. If
        a later candidate does beat one of them, it follows them, its score held down to theirs.
        """

        def by_score(candidates: int) -> list[Ranked]:
            matches = self._nearest(intent.direction, candidates, among)
            return self.by_score(intent, matches, lines or {})

        if self._is_narrow(among):
            return by_score(MAX_RESULTS)[:k]
        head = by_score(_FIRST_CANDIDATES)[:_FIRST_RESULTS]
        if k <= len(head) or len(head) < _FIRST_RESULTS:
            return head[:k]
        shown = {entry.video for entry in head}
        rest = (
            replace(e, score=min(e.score, head[-1].score))
            for e in by_score(MAX_RESULTS)
            if e.video not in shown
        )
        return [*head, *rest][:k]

    def by_score(
        self, intent: Intent, matches: Sequence[Match], lines: Mapping[int, LineMatch]
    ) -> list[Ranked]:
        """Pictures can add to what a line says, but never count against it."""
        videos = self._store.videos([*(match.video for match in matches), *lines])
        passages = self._passages(matches, videos)
        seen = (
            dict(zip(passages, intent.logits([*passages.values()]), strict=True))
            if passages
            else {}
        )
        heard = {n: scores.line_logit(m, len(lines)) for n, m in lines.items() if n in videos}
        logits = seen | {n: max(0, seen.get(n, 0)) + logit for n, logit in heard.items()}
        for unwanted in intent.unwanted:
            here = _penalties(passages, unwanted)
            best = self._nearest(unwanted, len(videos), videos.values()) if videos else []
            elsewhere = _penalties(self._passages(best, videos), unwanted)
            for number in logits:
                logits[number] -= max(
                    here.get(number, 0), _ELSEWHERE_SHARE * elsewhere.get(number, 0)
                )
        order = sorted(logits, key=lambda number: (-logits[number], videos[number].id))
        return [
            Ranked(videos[n], score, lines[n].line, heard[n] > seen.get(n, 0))
            if n in heard
            else Ranked(videos[n], score)
            for n, score in zip(
                order, scores.to_scores([logits[n] for n in order]).tolist(), strict=True
            )
        ]

    def _is_narrow(self, among: Collection[Video] | None) -> bool:
        return among is not None and (
            self._vectors is None or sum(video.clip_count for video in among) <= _EXACT_CLIPS
        )

    def _nearest(self, vector: Tensor, count: int, among: Collection[Video] | None) -> list[Match]:
        numbers = None if among is None else sorted(video.number for video in among)
        if self._vectors is None or self._is_narrow(among):
            return exact_search(self._store, vector.numpy(), count, numbers)
        return self._vectors.search(vector.numpy(), count, numbers)

    def _passages(
        self, matches: Sequence[Match], videos: Mapping[int, Video]
    ) -> dict[int, NDArray[np.float16]]:
        return read_passages(
            self._store,
            {
                match.video: around(
                    match.clip, scores.PASSAGE_CLIPS, videos[match.video].clip_count
                )
                for match in matches
                if match.video in videos
            },
        )


def _penalties(passages: Mapping[int, NDArray[np.float16]], unwanted: Tensor) -> dict[int, float]:
    if not passages:
        return {}
    return dict(zip(passages, scores.penalties([*passages.values()], unwanted), strict=True))
