"""A segment: one FAISS file with the clips of a range of video numbers. It never changes.

Its name has what the store held in that range: how many videos, and when the latest features were
saved. Numbers are never reused, so it is current while those two hold. Any process may write one,
and two that race write the same.
"""

import errno
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.indexer.store.clips import Features
from gtpsearch.indexer.store.records import ClipsState
from gtpsearch.indexer.vectors.faiss.gpu import Gpu

CLIP_BITS = 20
"""A vector's label is its video's number, then its clip's. A short shot's repeats its clip's."""
FULL_CLIPS = 50_000
"""With this many, a segment is clustered and kept in 8 bits. Smaller ones are exact."""

_CLIPS_PER_CLUSTER = 100
_MAX_CLUSTERS = 512
_METRIC = faiss.METRIC_INNER_PRODUCT

_log = logging.getLogger(__name__)
_faiss: Any = faiss  # Its stubs lack the readers and writers.


@dataclass(frozen=True)
class Span:
    """A segment is `unclustered` if it is full, and still waits for that."""

    first: int
    last: int
    state: ClipsState
    unclustered: bool = False

    @classmethod
    def holding(cls, first: int, saved: Mapping[int, int], *, unclustered: bool) -> Self:
        """From when each video's features were saved."""
        return cls(first, max(saved), ClipsState(len(saved), max(saved.values())), unclustered)

    @classmethod
    def of(cls, path: Path) -> Self | None:
        if not (found := re.fullmatch(r"(\d+)-(\d+)-(\d+)(?:-(\d+))?(-flat)?\.faiss", path.name)):
            return None
        first, last, videos, saved_us = (int(number or 0) for number in found.groups()[:4])
        return cls(first, last, ClipsState(videos, saved_us), bool(found[5]))

    def path(self, folder: Path) -> Path:
        """Format 1 knew no times, and its names have none."""
        parts = (self.first, self.last, *self.state, self.unclustered and "flat")
        return folder / f"{'-'.join(str(part) for part in parts if part)}.faiss"


@dataclass(frozen=True)
class Segment:
    """`index` reads from `memory`, which must live as long."""

    span: Span
    index: Any
    memory: NDArray[np.uint8]

    @classmethod
    def read(cls, folder: Path, span: Span) -> Self | None:
        # Python opens the file, because FAISS cannot open non-ASCII paths on Windows.
        try:
            return cls._over(span, np.memmap(span.path(folder), mode="r"))
        except FileNotFoundError:
            return None
        except (RuntimeError, MemoryError, ValueError):
            _log.warning("The vector index %s is damaged. Rebuilding it.", span.path(folder))
            return None

    @classmethod
    def build(
        cls, folder: Path, span: Span, videos: Mapping[int, Features], gpu: Gpu | None
    ) -> Self:
        vectors, labels = _labelled(videos)
        if len(vectors) >= FULL_CLIPS and not span.unclustered:
            clusters = min(_MAX_CLUSTERS, len(vectors) // _CLIPS_PER_CLUSTER)
            index = _faiss.index_factory(FEATURE_SIZE, f"IVF{clusters},SQ8", _METRIC)
            if gpu:
                gpu.lend_to_clustering(index)
        else:  # One cluster around zero. FAISS lists that seven times as fast as a flat index.
            index = _faiss.index_factory(FEATURE_SIZE, "IVF1,SQfp16", _METRIC)
            index.quantizer.add(np.zeros((1, FEATURE_SIZE), np.float32))
        index.train(vectors)
        index.add_with_ids(vectors, labels)
        return cls._kept(folder, span, index)

    def amended(
        self, folder: Path, span: Span, kept: Sequence[int], added: Mapping[int, Features]
    ) -> Self:
        """With the same clusters."""
        index = _faiss.deserialize_index(np.asarray(self.memory))
        zero = np.zeros(FEATURE_SIZE, np.float32)
        _, labels = self.scan(zero, np.arange(index.nlist), self.cluster_cosines(zero))
        index.remove_ids(labels[~np.isin(labels >> CLIP_BITS, kept)])
        if added:
            index.add_with_ids(*_labelled(added))
        return self._kept(folder, span, index)

    @property
    def clustered(self) -> bool:
        return bool(self.index.nlist > 1)

    def cluster_cosines(self, vector: Floats) -> Floats:
        centres = _faiss.downcast_index(self.index.quantizer)
        values = faiss.rev_swig_ptr(centres.get_xb(), centres.ntotal * FEATURE_SIZE)
        return values.reshape(-1, FEATURE_SIZE) @ vector

    def scan(
        self, vector: Floats, clusters: NDArray[np.intp], cosines: Floats
    ) -> tuple[Floats, NDArray[np.int64]]:
        """The cosine and label of each clip in some `clusters`, given their own `cosines`."""
        self.index.nprobe = len(clusters)
        found = self.index.range_search_preassigned(
            vector[None], -2.0, clusters[None], cosines[None]
        )
        return found[1], found[2]

    @classmethod
    def _kept(cls, folder: Path, span: Span, index: Any) -> Self:
        memory = faiss.serialize_index(index)
        try:
            with replacing(span.path(folder)) as partial:
                partial.write_bytes(memory.data)
        except OSError as error:  # A read-only store is searched from memory.
            if error.errno not in (errno.EACCES, errno.EROFS):
                _log.warning("Cannot save the vector index in %s: %s.", folder, error.strerror)
            return cls._over(span, memory)
        return cls.read(folder, span) or cls._over(span, memory)

    @classmethod
    def _over(cls, span: Span, memory: NDArray[np.uint8]) -> Self:
        reader = _faiss.ZeroCopyIOReader(faiss.swig_ptr(memory), len(memory))
        return cls(span, faiss.read_index(reader), memory)


def _labelled(videos: Mapping[int, Features]) -> tuple[Floats, NDArray[np.int64]]:
    labels = [(video << CLIP_BITS) + features.clips for video, features in videos.items()]
    return widened(np.concatenate([one.rows for one in videos.values()])), np.concatenate(labels)
