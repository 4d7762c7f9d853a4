"""What the backbone makes of a sentence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Floats, unit


@dataclass(frozen=True)
class Embedding:
    """A unit `vector` (768) and the states of the N tokens that are not padding, `words` (N, 768).

    With no words (N = 0), `vector` is the feature of a picture or a video's mean feature.
    """

    vector: Floats
    words: NDArray[np.floating]

    @classmethod
    def wordless(cls, vector: NDArray[np.floating]) -> Self:
        return cls(unit(vector), np.zeros((0, len(vector)), np.float32))
