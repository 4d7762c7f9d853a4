"""A segment: one FAISS file with the clips of a range of video numbers. It never changes.

Numbers are never reused, so a segment is current if the store has as many videos in its range as
its name says. Any process may write one, and two that race write the same.
"""

import errno
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.assets import FEATURE_SIZE
from gtpsearch.gtp.files import replacing
from gtpsearch.indexer.vectors.faiss_gpu import Gpu

CLIP_BITS = 20
"""A vector's label is its video's number, then its clip's."""
FULL_CLIPS = 50_000
"""With this many, a segment is clustered and kept in 8 bits. Smaller ones are exact."""

_CLIPS_PER_CLUSTER = 100
_MAX_CLUSTERS = 512
_METRIC = faiss.METRIC_INNER_PRODUCT

_log = logging.getLogger(__name__)
_faiss: Any = faiss  # Its stubs lack the readers and writers.


@dataclass(frozen=True)
class Span:
    first: int
    last: int
    videos: int

    @classmethod
    def of(cls, path: Path) -> Self | None:
        found = re.fullmatch(r"(\d+)-(\d+)-(\d+)\.faiss", path.name)
        return cls(*map(int, found.groups())) if found else None

    def path(self, folder: Path) -> Path:
        return folder / f"{self.first}-{self.last}-{self.videos}.faiss"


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
        cls, folder: Path, first: int, videos: dict[int, NDArray[np.float16]], gpu: Gpu | None
    ) -> Self:
        vectors = np.concatenate(list(videos.values()), dtype=np.float32)
        labels = [(video << CLIP_BITS) + np.arange(len(rows)) for video, rows in videos.items()]
        if len(vectors) >= FULL_CLIPS:
            clusters = min(_MAX_CLUSTERS, len(vectors) // _CLIPS_PER_CLUSTER)
            index = _faiss.index_factory(FEATURE_SIZE, f"IVF{clusters},SQ8", _METRIC)
            if gpu:
                gpu.lend_to_clustering(index)
        else:  # One cluster around zero. FAISS lists that seven times as fast as a flat index.
            index = _faiss.index_factory(FEATURE_SIZE, "IVF1,SQfp16", _METRIC)
            index.quantizer.add(np.zeros((1, FEATURE_SIZE), np.float32))
        index.train(vectors)
        index.add_with_ids(vectors, np.concatenate(labels))
        return cls._kept(folder, Span(first, max(videos), len(videos)), index)

    def with_only(self, folder: Path, videos: Sequence[int]) -> Self:
        index = _faiss.deserialize_index(np.asarray(self.memory))
        _, labels = self.scan(np.zeros(FEATURE_SIZE, np.float32))
        index.remove_ids(labels[~np.isin(labels >> CLIP_BITS, videos)])
        return self._kept(folder, Span(self.span.first, max(videos), len(videos)), index)

    @property
    def clustered(self) -> bool:
        return bool(self.index.nlist > 1)

    def cluster_cosines(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.index.quantizer.search(vector[None], self.index.nlist)[0][0]

    def scan(
        self, vector: NDArray[np.float32], clusters: int | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The cosine and label of each clip in the nearest `clusters`, by default in all."""
        options = _faiss.SearchParametersIVF(nprobe=clusters or self.index.nlist)
        _, cosines, labels = self.index.range_search(vector[None], -2.0, params=options)
        return cosines, labels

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
