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

Codes = NDArray[np.uint8]
"""(N, CODE_BYTES)."""


@dataclass(frozen=True)
class Coder:
    """`(feature - mean) @ for_features` is a feature's point, and `query @ for_queries` a query's.

    Their product is close to the cosine, less an amount that is the same for all features. A
    code names one of the 16 `levels` for each piece of a point, which has two axes.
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

    def encode(self, features: Halves) -> Codes:
        codes: Codes = self._book.compute_codes((widened(features) - self.mean) @ self.for_features)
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
        book = faiss.ProductQuantizer(self.dimensions, PIECES, PIECE_BITS)
        faiss.copy_array_to_vector(self.levels.ravel(), book.centroids)
        return book


@cache
def load_coder() -> Coder:
    return Coder(**{name: one.astype(np.float32) for name, one in load_file(SHIPPED_CODES).items()})
