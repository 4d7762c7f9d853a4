"""Exact search with FAISS, in one file beside the store's database."""

import logging
from collections.abc import Collection
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.assets import FEATURE_SIZE
from gtpsearch.gtp.files import replacing
from gtpsearch.indexer.store import Store
from gtpsearch.indexer.vectors.base import Match, VectorIndex

_CLIP_BITS = 20  # A vector's label is its video's number, then its clip's.

_log = logging.getLogger(__name__)


class FaissIndex(VectorIndex):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        # Named for the store, because video numbers mean something else in any other.
        self._path = store.folder / f"vectors-{store.setting('id')}.faiss"
        self._index: Any = self._read() or faiss.index_factory(
            FEATURE_SIZE, "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT
        )
        self._changed = False

    def _read(self) -> Any:
        # Python opens the file, because FAISS cannot open non-ASCII paths on Windows.
        try:
            with self._path.open("rb") as file:
                return faiss.read_index(faiss.PyCallbackIOReader(file.read))  # type: ignore[attr-defined]
        except FileNotFoundError:
            return None
        except (RuntimeError, MemoryError):
            _log.warning("The vector index %s is damaged. Rebuilding it.", self._path)
            return None

    def _labels(self) -> NDArray[np.int64]:
        return faiss.vector_to_array(self._index.id_map)

    def clip_counts(self) -> dict[int, int]:
        videos, counts = np.unique(self._labels() >> _CLIP_BITS, return_counts=True)
        return dict(zip(videos.tolist(), counts.tolist(), strict=True))

    def add(self, video: int, features: NDArray[np.float16]) -> None:
        labels = (video << _CLIP_BITS) + np.arange(len(features), dtype=np.int64)
        self._index.add_with_ids(features.astype(np.float32), labels)
        self._changed = True

    def remove(self, videos: Collection[int]) -> None:
        labels = self._labels()
        self._index.remove_ids(labels[np.isin(labels >> _CLIP_BITS, list(videos))])
        self._changed = True

    def save(self) -> None:
        if self._changed:
            with replacing(self._path) as partial, partial.open("wb") as file:
                faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
            self._changed = False

    def search(self, vector: NDArray[np.float32], count: int) -> list[Match]:
        total, wanted = self._index.ntotal, 8 * count
        if not total:
            return []
        while True:
            (cosines,), (labels,) = self._index.search(vector[None], min(wanted, total))
            _, firsts = np.unique(labels >> _CLIP_BITS, return_index=True)
            if len(firsts) >= count or wanted >= total:
                return [
                    Match(*divmod(int(labels[first]), 1 << _CLIP_BITS), float(cosines[first]))
                    for first in np.sort(firsts)[:count]
                ]
            wanted *= 8  # A few long videos filled the list.
