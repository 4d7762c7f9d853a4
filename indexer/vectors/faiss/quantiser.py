"""The quantiser: the centres of the clusters, which all of a store's large segments share."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.vectors.faiss.codes import Codes, load_coder
from gtpsearch.indexer.vectors.faiss.gpu import FlatIndex

NAME = re.compile(r"(\d+)-([0-9a-f]{8})\.quantiser")
MAX_CLUSTERS = 2**16
SAMPLES_PER_CLUSTER = 40

_AXES = 128  # So many of a point's axes decide its cluster. The rest hardly would.
_ITERATIONS = 10
_CODES_AT_ONCE = 16_384

Clusters = NDArray[np.uint16]
Pause = Callable[[], None]
"""Long work calls it now and then. It raises to stop that work."""


@dataclass(frozen=True, eq=False)
class Quantiser:
    """It was trained on features that were saved up to `seen_us`."""

    centres: Floats
    seen_us: int
    checksum: int

    @classmethod
    def train(cls, sample: Codes, count: int, seen_us: int, flat: FlatIndex, pause: Pause) -> Self:
        points = _main_axes(load_coder().points(sample))
        clustering, index = faiss.Clustering(_AXES, count), flat(_AXES)
        clustering.niter, clustering.min_points_per_centroid = 1, 1
        for _ in range(_ITERATIONS):  # Each goes on from the centres of the last.
            pause()
            clustering.train(points, index)
        centres = faiss.vector_to_array(clustering.centroids).reshape(count, _AXES)
        return cls(centres, seen_us, _checksum(centres.data))

    @classmethod
    def read(cls, name: str, data: memoryview) -> Self:
        """Raises ValueError if it is damaged."""
        found = NAME.fullmatch(name)
        if found is None or int(found[2], 16) != _checksum(data):
            raise ValueError(name)
        centres = np.frombuffer(data, "<f4").reshape(-1, _AXES)
        return cls(centres, int(found[1]), int(found[2], 16))

    @property
    def name(self) -> str:
        return f"{self.seen_us}-{self.checksum:08x}.quantiser"

    def clusters_of(self, codes: Codes, flat: FlatIndex, pause: Pause) -> Clusters:
        index, clusters = flat(_AXES), np.empty(len(codes), np.uint16)
        index.add(self.centres)
        for first in range(0, len(codes), _CODES_AT_ONCE):
            pause()
            some = slice(first, first + _CODES_AT_ONCE)
            clusters[some] = index.search(_main_axes(load_coder().points(codes[some])), 1)[1][:, 0]
        return clusters

    def nearest(self, query: Floats, share: float) -> NDArray[np.intp]:
        """That share of the clusters, the most promising first."""
        order = np.argsort(-(self.centres @ _main_axes(query, 0.5)))
        return order[: int(np.ceil(share * len(order)))]


def _main_axes(points: Floats, power: float = -0.5) -> Floats:
    """Made more even, or else the few strongest would decide all. A query's need the opposite."""
    main = slice(0, 2 * _AXES, 2)
    return points[..., main] * load_coder().spreads[main] ** np.float32(power)


def _checksum(data: memoryview) -> int:
    """It also tells if the codes were another version's."""
    return zlib.crc32(data, load_coder().checksum)
