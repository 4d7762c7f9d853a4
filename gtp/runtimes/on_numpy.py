"""Arithmetic on vectors, outside the models."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Halves = NDArray[np.float16]

_SIGN_AND_15_BITS = np.int32(-0x70002000)
_EXPONENT_GAP = np.float32(2.0**112)


def unit(vectors: NDArray[np.floating]) -> Floats:
    """Along the last axis. Zero stays zero."""
    wide = vectors.astype(np.float32, copy=False)
    return wide / np.linalg.norm(wide, axis=-1, keepdims=True).clip(min=1e-12)


def widened(halves: Halves) -> Floats:
    """Finite numbers to float32, exactly. NumPy's own cast takes four times as long."""
    bits = halves.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= _SIGN_AND_15_BITS
    floats = bits.view(np.float32)
    floats *= _EXPONENT_GAP
    return floats


class _OneBlasThread:
    """After each product, BLAS's threads spin for a tenth of a second, against the models' threads.

    Its setting is the whole process's, so the last block to end puts it back.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._limit: Any = None

    @cached_property
    def _libraries(self) -> Any:
        """Not an OpenBLAS on OpenMP, such as FAISS's: it cannot be resized while it is at work."""
        from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

        return ThreadpoolController().select(threading_layer=["pthreads", "intel", "gnu"])

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._libraries.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def padded(rows: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """With zeros, to one length of at least 1."""
    whole = np.zeros((len(rows), max(1, *map(len, rows)), *rows[0].shape[1:]), rows[0].dtype)
    for place, row in enumerate(rows):
        whole[place, : len(row)] = row
    return whole
