"""Labelled footage, after the backbone has embedded it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.runtimes.on_numpy import Halves


@dataclass(frozen=True)
class Moment:
    """A sentence, a video's features (T, 768), and which of its clips are right and pickable.

    If annotators chose `thumbnails`, the right clips are those of the most agreed. If the features
    are those of a whole stored video, `search` has the sentence's text and that video's id. If
    they are `imitated` from captions, they say nothing about how real pictures look.
    """

    sentence: Embedding
    features: Halves
    right: NDArray[np.bool_]
    pickable: NDArray[np.bool_]
    source: str
    thumbnails: Sequence[list[int]] = ()
    search: tuple[str, str] | None = None
    imitated: bool = False


@dataclass(frozen=True)
class Scene:
    """A short video, all of which each of the `sentences` describes."""

    sentences: Sequence[Embedding]
    features: Halves
    pickable: NDArray[np.bool_]
    source: str
