"""The bank: vectors of ordinary words and sentences, as a background to measure against."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from gtpsearch.gtp.backbone.spec import SHIPPED_BANK
from gtpsearch.gtp.runtimes.on_numpy import Floats, widened

BANK_SIZE = 1024
BANK_NEIGHBOURS = 32
"""A picture's background is its mean cosine to this many of its nearest entries."""

DISCOUNT_SHARE = 0.8
"""Of the background."""


@cache
def load_bank() -> Floats:
    """(BANK_SIZE, 768). benchmarks/fitting/bank.py writes the file."""
    return widened(load_file(SHIPPED_BANK)["vectors"])


def discounts(features: Floats) -> Floats:
    """What to take off each row's cosines, since some footage is close to every sentence."""
    cosines = features @ load_bank().T
    return DISCOUNT_SHARE * np.partition(cosines, -BANK_NEIGHBOURS)[:, -BANK_NEIGHBOURS:].mean(1)
