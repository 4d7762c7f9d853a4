"""A FAISS vector index, as memory-mapped segments beside the store's database.

New videos go into new segments, so the cost of adding one does not grow with the store.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from gtpsearch.indexer.store import Store
from gtpsearch.indexer.stored_clips import read_features
from gtpsearch.indexer.vectors import segment
from gtpsearch.indexer.vectors.base import Match
from gtpsearch.indexer.vectors.faiss_gpu import find_gpu
from gtpsearch.indexer.vectors.segment import CLIP_BITS, Segment, Span

_MAX_SMALL_SEGMENTS = 8
_MIN_CLUSTERS_SEARCHED = 750
_SHARE_SEARCHED = 0.075

Scanned = tuple[NDArray[np.float32], NDArray[np.int64]]


class FaissIndex:
    def __init__(self, store: Store, device: str = "cpu") -> None:
        self._store = store
        self._gpu = find_gpu(device)
        # Named for the store, because video numbers mean something else in any other.
        self._folder = store.folder / f"vectors-{store.setting('id')}"
        self._segments: list[Segment] = []

    def sync(self) -> None:
        listed = {span for path in self._folder.glob("*.faiss") if (span := Span.of(path))}
        loaded = {part.span: part for part in self._segments}
        segments: list[Segment] = []
        for span in sorted({*listed, *loaded}, key=lambda s: (s.first, -s.last, s.videos)):
            if span.first <= _end(segments):
                continue
            found = loaded.get(span) or Segment.read(self._folder, span)
            if found and (current := self._current(found)):
                segments += [*self._built(_end(segments) + 1, span.first - 1), current]
        segments += self._built(_end(segments) + 1, None)
        self._segments = self._merged(segments)
        for span in listed - {part.span for part in self._segments}:
            with contextlib.suppress(OSError):
                span.path(self._folder).unlink()

    def search(
        self, vector: NDArray[np.float32], count: int, among: Sequence[int] | None = None
    ) -> list[Match]:
        if not self._segments or among == []:
            return []
        held = sum(part.span.videos for part in self._segments)
        scans = self._scans(vector, 1 if among is None else min(1, len(among) / held))
        cosines, labels = map(np.concatenate, zip(*scans, strict=True))
        if among is not None:
            kept = np.isin(labels >> CLIP_BITS, among)
            cosines, labels = cosines[kept], labels[kept]
        videos = labels >> CLIP_BITS
        best = np.full(_end(self._segments) + 1, -np.inf, np.float32)
        np.maximum.at(best, videos, cosines)
        enough = np.partition(best, -count)[-count] if count < len(best) else -np.inf
        (places,) = np.nonzero((cosines == best[videos]) & (cosines >= enough))
        places = places[np.lexsort((labels[places], -cosines[places]))]
        _, firsts = np.unique(videos[places], return_index=True)
        places = places[np.sort(firsts)[:count]]
        columns = (videos[places], labels[places] % (1 << CLIP_BITS), cosines[places])
        matches = list(map(Match, *(column.tolist() for column in columns)))
        if len(matches) < count:  # The rest have no clip in any cluster that is near.
            numbers = self._store.numbers() if among is None else among
            far = [n for n in numbers if n < len(best) and best[n] == -np.inf]
            matches += [Match(number, 0, -1.0) for number in far[: count - len(matches)]]
        return matches

    def _scans(self, vector: NDArray[np.float32], kept_share: float) -> Iterator[Scanned]:
        """The nearest clusters are chosen over all segments, since one may hold all the dogs.

        The fewer videos a filter keeps, the more clusters are searched.
        """
        work = [(part, 1) for part in self._segments if not part.clustered]
        if clustered := [part for part in self._segments if part.clustered]:
            cosines = [part.cluster_cosines(vector) for part in clustered]
            ordered = np.sort(np.concatenate(cosines))
            wanted = round(max(_MIN_CLUSTERS_SEARCHED, _SHARE_SEARCHED * len(ordered)) / kept_share)
            nears = (int((some >= ordered[-wanted:][0]).sum()) for some in cosines)
            work += [(part, near) for part, near in zip(clustered, nears, strict=True) if near]

        def scan(part: Segment, clusters: int) -> Scanned:
            gpu = self._gpu if part.clustered else None
            return (gpu and gpu.scan(part.index, vector, clusters)) or part.scan(vector, clusters)

        # FAISS gives one query one thread. A GPU's resources are for one thread only.
        with ThreadPoolExecutor(1 if self._gpu else os.cpu_count()) as threads:
            return threads.map(scan, *zip(*work, strict=True))

    def _current(self, part: Segment) -> Segment | None:
        """Without the videos that the store has lost."""
        count = self._store.count(part.span.first, part.span.last)
        if count == part.span.videos:
            return part
        numbers = self._store.numbers(part.span.first, part.span.last)
        if not 0 < len(numbers) < part.span.videos:
            return None
        return part.with_only(self._folder, numbers)

    def _built(self, first: int, last: int | None) -> Iterator[Segment]:
        videos: dict[int, NDArray[np.float16]] = {}
        clips = 0
        for number, features in read_features(self._store, self._store.numbers(first, last)):
            videos[number] = features
            clips += len(features)
            if clips >= segment.FULL_CLIPS:
                yield Segment.build(self._folder, first, videos, self._gpu)
                first, videos, clips = number + 1, {}, 0
        if videos:
            yield Segment.build(self._folder, first, videos, self._gpu)

    def _merged(self, segments: list[Segment]) -> list[Segment]:
        """Join the small segments at the end, once they are many or would fill one."""
        start = max((place + 1 for place, part in enumerate(segments) if part.clustered), default=0)
        small = segments[start:]
        clips = sum(part.index.ntotal for part in small)
        if len(small) <= _MAX_SMALL_SEGMENTS and clips < segment.FULL_CLIPS:
            return segments
        return [*segments[:start], *self._built(small[0].span.first, small[-1].span.last)]


def _end(segments: list[Segment]) -> int:
    return segments[-1].span.last if segments else 0
