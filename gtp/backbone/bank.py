"""The bank: vectors of ordinary sentences about video, as a background to measure against."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gtpsearch.gtp.backbone.spec import SHIPPED_BANK
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, widened

BANK_SIZE = 1024
BANK_NEIGHBOURS = 16
"""A picture's background is its mean cosine to this many of its nearest sentences."""

DISCOUNT_SHARE = 0.5
"""Of the background."""

_CLIPS_AT_ONCE = 1024


@cache
def load_bank() -> NDArray[np.float32]:
    """(BANK_SIZE, 768). benchmarks/make_bank.py writes the file."""
    return widened(load_file(SHIPPED_BANK)["vectors"])


def discounts(features: Floats) -> Floats:
    """What to take off each row's cosines, since some footage is close to every sentence."""
    cosines = features @ load_bank().T
    return DISCOUNT_SHARE * np.partition(cosines, -BANK_NEIGHBOURS)[:, -BANK_NEIGHBOURS:].mean(1)


def clip_margins(features: Halves, vectors: Floats) -> Floats:
    """(vectors, T): how much better a clip fits each vector than it fits sentences in general."""
    starts = range(0, len(features), _CLIPS_AT_ONCE)
    parts = (widened(features[first : first + _CLIPS_AT_ONCE]) for first in starts)
    return np.concatenate([vectors @ some.T - discounts(some) for some in parts], 1)
