"""Labelled footage, after the backbone has embedded it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone import Sentence

Features = NDArray[np.float16]


@dataclass(frozen=True)
class Moment:
    """A sentence, a video's features (T, 768), and which of its clips are right and pickable.

    If annotators chose `thumbnails`, the right clips are those of the most agreed.
    """

    sentence: Sentence
    features: Features
    right: NDArray[np.bool_]
    pickable: NDArray[np.bool_]
    source: str
    thumbnails: Sequence[list[int]] = ()


@dataclass(frozen=True)
class Scene:
    """A short video, all of which each of the `sentences` describes."""

    sentences: Sequence[Sentence]
    features: Features
    pickable: NDArray[np.bool_]
    source: str
