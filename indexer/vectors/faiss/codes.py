"""Codes: a feature in 128 bytes, which FAISS's fast scan compares with a query.

Sentences lie far from pictures, and tell them apart along other directions than those in which
pictures differ most. So a feature is first projected onto the axes that matter most to queries.
The projection and the code book ship with the backbone, so a code is the same in every store, and
is as good for new footage as for old. benchmarks/fitting/codes.py writes the file.
"""

import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gtpsearch.gtp.backbone.spec import SHIPPED_CODES
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, widened

CODE_BYTES = 128
PIECES, PIECE_BITS = 2 * CODE_BYTES, 4
REFINED_AXES = 32
"""Four bits are too few for the strongest axes, so the last pieces hold what those left over."""

Codes = NDArray[np.uint8]
"""(N, CODE_BYTES)."""


@dataclass(frozen=True)
class Coder:
    """`(feature - mean) @ for_features` is a feature's point, and `query @ for_queries` a query's.

    Their product is close to the cosine, less an amount that is the same for all features. A point
    is in pieces of two axes, and a code names one of the 16 `levels` for each. The first axis of a
    piece is the stronger, and the strongest pieces come first.
    """

    mean: Floats
    for_features: Floats
    for_queries: Floats
    levels: Floats

    @property
    def dimensions(self) -> int:
        return int(self.for_features.shape[1])

    @cached_property
    def checksum(self) -> int:
        return zlib.crc32(self.levels.data)

    @cached_property
    def spreads(self) -> Floats:
        """About how far features differ along each axis."""
        spreads: Floats = self.levels.std(1).ravel()
        return spreads

    def encode(self, features: Halves) -> Codes:
        points = (widened(features) - self.mean) @ self.for_features
        codes: Codes = self._book.compute_codes(with_remainders(points, self.levels))
        return codes

    def points(self, codes: Codes) -> Floats:
        points: Floats = self._book.decode(codes)
        return points

    def scanner(self, lists: int) -> Any:
        """A fast-scan index whose lists are still empty. It has no centres of its own."""
        size, metric = self.dimensions, faiss.METRIC_INNER_PRODUCT
        index = faiss.IndexIVFPQFastScan(
            faiss.IndexFlatIP(size), size, lists, PIECES, PIECE_BITS, metric
        )
        faiss.copy_array_to_vector(self.levels.ravel(), index.pq.centroids)
        index.is_trained = True
        return index

    @cached_property
    def _book(self) -> Any:
        return _book_of(self.levels)


def paired(count: int) -> NDArray[np.int64]:
    """Each strong axis before a weak one, so that a piece's levels divide their bits as suits."""
    return np.stack([np.arange(count // 2), count - 1 - np.arange(count // 2)], 1).ravel()


def with_remainders(points: Floats, levels: Floats) -> Floats:
    """In place. The last axes repeat the strongest, less what the first `levels` already say."""
    book = _book_of(levels[:REFINED_AXES])
    said = book.decode(book.compute_codes(points[:, : 2 * REFINED_AXES]))[:, ::2]
    points[:, -REFINED_AXES:] -= said[:, paired(REFINED_AXES)]
    return points


def _book_of(levels: Floats) -> Any:
    book = faiss.ProductQuantizer(2 * len(levels), len(levels), PIECE_BITS)
    faiss.copy_array_to_vector(levels.ravel(), book.centroids)
    return book


@cache
def load_coder() -> Coder:
    return Coder(**{name: one.astype(np.float32) for name, one in load_file(SHIPPED_CODES).items()})
