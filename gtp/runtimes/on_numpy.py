"""Arithmetic on vectors, outside the models."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.settings import SharedSetting

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Floats = NDArray[np.float32]
Halves = NDArray[np.float16]

_ROWS_AT_ONCE = 128
_SIGN_AND_15_BITS = np.int32(-0x70002000)
_EXPONENT_GAP = np.float32(2.0**112)


def processor_features() -> set[str]:
    """By NumPy's names for instruction sets."""
    simd = np.show_config("dicts")["SIMD Extensions"]
    return {*simd.get("baseline", ()), *simd.get("found", ())}


def unit(vectors: NDArray[np.floating]) -> Floats:
    """Along the last axis. Zero stays zero."""
    wide = vectors.astype(np.float32, copy=False)
    return wide / np.linalg.norm(wide, axis=-1, keepdims=True).clip(min=1e-12)


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    """SciPy has one, but takes half a second to import."""
    return np.exp(-np.logaddexp(0, -np.asarray(logits, float)))


def widened(halves: Halves) -> Floats:
    """Finite numbers to float32, exactly. NumPy's own cast takes four times as long."""
    bits = halves.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= _SIGN_AND_15_BITS
    floats = bits.view(np.float32)
    floats *= _EXPONENT_GAP
    return floats


def padded(rows: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """With zeros, to one length of at least 1."""
    whole = np.zeros((len(rows), max(1, *map(len, rows)), *rows[0].shape[1:]), rows[0].dtype)
    for place, row in enumerate(rows):
        whole[place, : len(row)] = row
    return whole


def cosines_of(features: Halves, vector: Floats) -> Floats:
    """Of unit rows. A few are widened at a time, so that they stay in the processor's cache."""
    starts = range(0, len(features), _ROWS_AT_ONCE)
    return np.concatenate([widened(features[n : n + _ROWS_AT_ONCE]) @ vector for n in starts])


def across_cores(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """For work that lets go of the interpreter's lock. Unlike BLAS's threads, these never spin."""
    return list(_threads(os.getpid()).map(function, items))


@cache  # New threads would share one core for their first milliseconds. A fork inherits none.
def _threads(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores(), "gtpsearch-arithmetic")


@cache
def _blas() -> Any:
    """Not an OpenBLAS on OpenMP, such as FAISS's: it cannot be resized while it is at work."""
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController().select(threading_layer=["pthreads", "intel", "gnu"])


one_blas_thread = SharedSetting(lambda: _blas().limit(limits=1))
"""After each product, BLAS's threads would spin for a while, against the models' threads."""
