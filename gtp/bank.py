"""The bank: vectors of ordinary sentences about video, as a background to measure against."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gtpsearch.gtp.assets import SHIPPED_BANK


@cache
def load_bank() -> NDArray[np.float32]:
    """(1024, 768). benchmarks/make_bank.py writes the file."""
    return load_file(SHIPPED_BANK)["vectors"].astype(np.float32)
