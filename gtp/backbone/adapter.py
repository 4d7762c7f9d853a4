"""The adapter: a small learned correction to a sentence's vector.

It changes only the sentence's side, so stored features and vector indexes stay as they are.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from gtpsearch.gtp.backbone.spec import SHIPPED_ADAPTER
from gtpsearch.gtp.runtimes.on_numpy import Floats


@dataclass(frozen=True)
class Adapter:
    """All of it is linear in a sentence's vector."""

    mean: Floats
    shift: Floats
    offset: Floats
    doubt: Floats
    doubt_from: Floats

    def adapted(self, vector: Floats) -> Floats:
        """Moved towards the pictures that such sentences describe."""
        return vector + (vector - self.mean) @ self.shift

    def offset_of(self, vector: Floats) -> float:
        """What to add to its cosines, since some sentences are close to all footage."""
        return float((vector - self.mean) @ self.offset)

    def doubts(self, vector: Floats) -> bool:
        """Whether no picture answers it: it is nonsense, an unknown name, or something said."""
        return bool(vector @ self.doubt > self.doubt_from[0])


@cache
def load_adapter() -> Adapter:
    """benchmarks/fitting/adapter.py writes the file."""
    weights = load_file(SHIPPED_ADAPTER)
    return Adapter(**{name: weight.astype(np.float32) for name, weight in weights.items()})
