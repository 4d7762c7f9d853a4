"""Sketches: copies of frames in 32 x 18 pixels, and the measures that compare them.

A sketch is (3, 18, 32), on the scale of 8-bit colour.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.media.pixels import Pixels

_HEIGHT, _WIDTH = 18, 32
_POINTS_ACROSS = 3  # Of each of a sketch's pixels.
SAMPLED_SIZE = (_POINTS_ACROSS * _WIDTH, _POINTS_ACROSS * _HEIGHT)
"""A sketch takes in every pixel of a picture of this size."""
_BLOCK = (3, 4)
_LONGEST_SHIFT = (2, 3)
_NOISE = 4
_BAR_LEVEL = 6
_MOVED_SHARE, _MOVED_ENERGY = 0.15, 0.2
_LEAST_LIT_SHARE = 0.3  # An upright video between bars fills about this much.


def sketch_of(pixels: Pixels) -> Floats:
    """From a few points in each cell. Averaging all of them would take ten times as long."""
    points = pixels.reshape(-1).take(_points(*pixels.shape[:2]), mode="clip")
    return points.sum(0, dtype=np.uint16) * np.float32(1 / len(points))


def differences(sketches: Floats) -> Floats:
    """From each sketch to the next."""
    return np.abs(sketches[1:] - sketches[:-1]).mean((1, 2, 3))


def contrasts(sketches: Floats) -> Floats:
    return np.abs(sketches - sketches.mean((2, 3), keepdims=True)).mean((1, 2, 3))


def details(sketches: Floats) -> Floats:
    """The energy of each sketch's edges. It halves where two pictures are blended."""
    grey = sketches.sum(1)
    down, across = (np.square(np.diff(grey, axis=axis)).mean((1, 2)) for axis in (1, 2))
    return down + across + np.float32(_NOISE**2)


def novelty(before: Floats, after: Floats) -> float:
    """What neither motion nor a change of exposure explains, as a share of the contrast.

    It is about 0.15 between neighbouring frames of a shot, and 0.7 between different shots.
    """
    pair = np.stack([before, after]).reshape(2, 3, -1)
    lit = pair.max((0, 1)) > _BAR_LEVEL
    share = np.float32(max(lit.mean(), _LEAST_LIT_SHARE))
    pair = (pair - (pair * lit).sum((1, 2), keepdims=True) / (3 * max(1, lit.sum()))) * lit
    pair = pair.astype(np.float32) / (
        np.abs(pair).mean((1, 2), "f4", keepdims=True) / share + _NOISE
    )
    errors = pair[0].take(_shifts(), axis=1)
    errors -= pair[1][:, None]
    return float((np.abs(errors, out=errors).sum(0) @ _blocks()).min(0).mean() / share)


def is_camera_move(before: Floats, after: Floats) -> bool:
    """Whether one is the other, shifted as a whole by up to two thirds of the frame."""
    shape, pair = (2 * _HEIGHT, 2 * _WIDTH), np.stack([before, after])
    pair -= pair.mean((0, 2, 3), keepdims=True)
    spectra = np.fft.rfft2(pair, shape)
    products = np.fft.irfft2((spectra[0].conj() * spectra[1]).sum(0), shape)
    rows, columns = _overlaps(_HEIGHT), _overlaps(_WIDTH)
    squares, areas = np.square(pair).sum(1), np.outer(rows[0].sum(1), columns[0].sum(1))
    energy = rows[0] @ squares[0] @ columns[0].T + rows[1] @ squares[1] @ columns[1].T
    errors = (energy - 2 * products) / areas.clip(1) + _NOISE**2
    limit = np.minimum(_MOVED_SHARE * errors[0, 0], _MOVED_ENERGY * energy / areas.clip(1))
    return bool((errors < limit)[3 * areas >= _HEIGHT * _WIDTH].any())


@cache
def _overlaps(side: int) -> Floats:
    """For each of two sketches and each shift, in the FFT's order: the pixels that both have."""
    shifts, places = np.fft.fftfreq(2 * side, 1 / (2 * side))[:, None], np.arange(side)
    moved = np.stack([places + shifts, places - shifts])
    return ((moved > -0.5) & (moved < side - 0.5)).astype(np.float32)


@lru_cache(maxsize=8)
def _points(height: int, width: int) -> NDArray[np.intp]:
    def spread(cells: int, side: int) -> NDArray[np.intp]:
        count = cells * _POINTS_ACROSS
        return ((np.arange(count) + 0.5) * side / count).astype(np.intp).reshape(cells, -1).T

    rows, columns = spread(_HEIGHT, height), spread(_WIDTH, width)
    places = (rows[:, None, :, None] * width + columns[:, None]).reshape(-1, 1, _HEIGHT, _WIDTH)
    return np.ascontiguousarray(3 * places + np.arange(3)[:, None, None])


@cache
def _shifts() -> NDArray[np.intp]:
    """For each shift, where each pixel comes from."""
    places = np.arange(_HEIGHT * _WIDTH).reshape(_HEIGHT, _WIDTH)
    padded = np.pad(places, [(reach, reach) for reach in _LONGEST_SHIFT], "edge")
    return sliding_window_view(padded, places.shape).reshape(-1, places.size)


@cache
def _blocks() -> Floats:
    """A matrix that averages over each block, and over the colours."""
    rows, columns = np.indices((_HEIGHT, _WIDTH)).reshape(2, -1)
    blocks = rows // _BLOCK[0] * _WIDTH + columns // _BLOCK[1]
    return (blocks[:, None] == np.unique(blocks)).astype(np.float32) / (3 * _BLOCK[0] * _BLOCK[1])
