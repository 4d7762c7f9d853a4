"""The bank: vectors of ordinary sentences about video, as a background to measure against."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gtpsearch.gtp.assets import SHIPPED_BANK

BANK_SIZE = 1024
BANK_NEIGHBOURS = 16
"""A picture's background is its mean cosine to this many of its nearest sentences."""

_WEIGHT = 0.5


@cache
def load_bank() -> NDArray[np.float32]:
    """(BANK_SIZE, 768). benchmarks/make_bank.py writes the file."""
    return load_file(SHIPPED_BANK)["vectors"].astype(np.float32)


def discounts(features: torch.Tensor) -> torch.Tensor:
    """What to take off each row's cosines, since some footage is close to every sentence."""
    nearest = (features @ torch.from_numpy(load_bank()).T).topk(BANK_NEIGHBOURS).values
    return _WEIGHT * nearest.mean(1)
