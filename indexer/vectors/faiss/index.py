"""A FAISS vector index, as memory-mapped segments beside the store's database.

New videos go into new segments, so the cost of adding one does not grow with the store. A search
never clusters. What it finds missing, it adds as flat segments. Those that are full are clustered
by the next indexer, or in the background of a searcher that stays open.
"""

import contextlib
import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Floats, across_cores
from gtpsearch.indexer.store.clips import Features, read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import clips_saved, clips_state_between
from gtpsearch.indexer.vectors.base import Match, VectorIndex
from gtpsearch.indexer.vectors.faiss import segment
from gtpsearch.indexer.vectors.faiss.gpu import Gpu, find_gpu
from gtpsearch.indexer.vectors.faiss.segment import CLIP_BITS, Segment, Span

_MAX_SMALL_SEGMENTS = 8
_MIN_CLUSTERS_SEARCHED = 750
_SHARE_SEARCHED = 0.075
_SECONDS_BEFORE_CLUSTERING = 10  # A single `gtpsearch query` is over by then.

_log = logging.getLogger(__name__)

Scanned = tuple[NDArray[np.float32], NDArray[np.int64]]
_Task = tuple[Segment, NDArray[np.intp], Floats]
"""The clusters of a segment to scan, with their cosines to the query."""


class FaissIndex(VectorIndex):
    def __init__(self, store: Store, device: str = "cpu") -> None:
        super().__init__(store)
        self._gpu = find_gpu(device)
        # Named for the store, because video numbers mean something else in any other.
        self._folder = store.folder / f"vectors-{store.setting('id')}"
        self._segments: list[Segment] = []
        self._background = ThreadPoolExecutor(1, "gtpsearch-clustering")
        self._closed = False
        self._timer: threading.Timer | None = None
        self._clustering: Future[list[Segment]] | None = None

    def follow(self) -> None:
        if self._clustering and self._clustering.done():
            finished, self._clustering, self._timer = self._clustering, None, None
            if error := finished.exception():
                _log.warning("Part of the vector index was not clustered: %r", error)
            else:
                self._segments += finished.result()
                self._followed = None
        super().follow()
        waiting = [part.span for part in self._segments if part.span.unclustered]
        if waiting and self._timer is None:
            self._timer = threading.Timer(_SECONDS_BEFORE_CLUSTERING, self._cluster_soon, [waiting])
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        self._background.shutdown()

    def _cluster_soon(self, spans: Sequence[Span]) -> None:
        """In a thread that the program waits for at its end, as FAISS cannot be cut off."""

        def cluster() -> list[Segment]:
            faiss.omp_set_num_threads(max(1, usable_cores() // 2))  # For this thread only.
            made: list[Segment] = []
            for span in spans:
                if self._closed or not threading.main_thread().is_alive():
                    break
                theirs = Segment.read(self._folder, replace(span, unclustered=False))
                made += [theirs] if theirs else self._built(span.first, span.last, True, None)
            return made

        with contextlib.suppress(RuntimeError):  # It has just been closed.
            self._clustering = self._background.submit(cluster)

    def _update(self, *, thorough: bool) -> None:
        listed = {span for path in self._folder.glob("*.faiss") if (span := Span.of(path))}
        loaded = {part.span: part for part in self._segments}
        build = partial(self._built, cluster=thorough, gpu=self._gpu)
        segments: list[Segment] = []
        for span in sorted({*listed, *loaded}, key=_preference):
            if span.first <= _end(segments) or (thorough and span.unclustered):
                continue
            found = loaded.get(span) or Segment.read(self._folder, span)
            if found and (current := self._current(found)):
                segments += [*build(_end(segments) + 1, span.first - 1), current]
        segments += build(_end(segments) + 1, None)
        if small := _to_join(segments):
            segments[-len(small) :] = build(small[0].span.first, small[-1].span.last)
        self._segments = segments
        for span in listed - {part.span for part in segments}:
            with contextlib.suppress(OSError):
                span.path(self._folder).unlink()

    def search(
        self, vector: NDArray[np.float32], count: int, among: Sequence[int] | None = None
    ) -> list[Match]:
        if not self._segments or among == []:
            return []
        held = sum(part.span.state.videos for part in self._segments)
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

    def _scans(self, vector: Floats, kept_share: float) -> list[Scanned]:
        def scan(task: _Task) -> Scanned:
            part, clusters, cosines = task
            gpu = self._gpu if part.clustered else None
            on_gpu = gpu and gpu.scan(part.index, vector, len(clusters))
            return on_gpu or part.scan(vector, clusters, cosines)

        # FAISS gives one query one thread. A GPU's resources are for one thread only.
        tasks = self._tasks(vector, kept_share)
        return list(map(scan, tasks)) if self._gpu else across_cores(scan, tasks)

    def _tasks(self, vector: Floats, kept_share: float) -> Iterator[_Task]:
        """Flat segments take longest, so they start first.

        The nearest clusters are chosen over all segments, since one may hold all the dogs. The
        fewer videos a filter keeps, the more clusters are searched.
        """
        for part in self._segments:
            if not part.clustered:
                yield part, np.arange(1), part.cluster_cosines(vector)
        if clustered := [part for part in self._segments if part.clustered]:
            cosines = [part.cluster_cosines(vector) for part in clustered]
            ordered = np.sort(np.concatenate(cosines))
            wanted = round(max(_MIN_CLUSTERS_SEARCHED, _SHARE_SEARCHED * len(ordered)) / kept_share)
            for part, some in zip(clustered, cosines, strict=True):
                if len(near := np.flatnonzero(some >= ordered[-wanted:][0])):
                    yield part, near, some[near]

    def _current(self, part: Segment) -> Segment | None:
        """Without the videos that the store has lost, and with any new features of the rest."""
        span = part.span
        if clips_state_between(self._store, span.first, span.last) == span.state:
            return part
        saved = clips_saved(self._store, span.first, span.last)
        kept = [number for number, time in saved.items() if time <= span.state.saved_us]
        if not 0 < len(kept) < span.state.videos:  # All is new, or the database is from a backup.
            return None
        added = dict(read_features(self._store, sorted(saved.keys() - kept)))
        now = {number: saved[number] for number in (*kept, *added)}
        amended = Span.holding(span.first, now, unclustered=span.unclustered)
        return part.amended(self._folder, amended, kept, added)

    def _built(
        self, first: int, last: int | None, cluster: bool, gpu: Gpu | None
    ) -> Iterator[Segment]:
        def build(*, full: bool) -> Segment:
            times = {number: saved[number] for number in videos}
            span = Span.holding(first, times, unclustered=full and not cluster)
            return Segment.build(self._folder, span, videos, gpu)

        if last is not None and last < first:
            return
        # The times are read first, so features that change meanwhile count as not yet held.
        saved, videos, clips = clips_saved(self._store, first, last), dict[int, Features](), 0
        for number, features in read_features(self._store, list(saved)):
            videos[number] = features
            clips += len(features.rows)
            if clips >= segment.FULL_CLIPS:
                yield build(full=True)
                first, videos, clips = number + 1, {}, 0
        if videos:
            yield build(full=False)


def _end(segments: list[Segment]) -> int:
    return segments[-1].span.last if segments else 0


def _preference(span: Span) -> tuple[int, ...]:
    """Of files that start at one video, the one that needs least work comes first."""
    return span.first, -span.last, span.unclustered, -span.state.saved_us, span.state.videos


def _to_join(segments: list[Segment]) -> list[Segment]:
    """The small segments at the end, once they are many or would fill one."""
    full = (n for n, part in enumerate(segments, 1) if part.clustered or part.span.unclustered)
    small = segments[max(full, default=0) :]
    clips = sum(part.index.ntotal for part in small)
    return small if len(small) > _MAX_SMALL_SEGMENTS or clips >= segment.FULL_CLIPS else []
