"""A head that is ready to run, whatever it runs on. NumPy goes in and comes out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.bank import load_bank
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, padded, widened
from gtpsearch.gtp.timeline import encoding_windows

PICTURE_MEAN = "cues.matching.picture_mean"
BANK = "cues.matching.bank"
"""The names of two of a head's weights."""


@dataclass(frozen=True)
class Excerpt:
    """Up to WINDOW_CLIPS clips of a video, by their numbers in it, and the sentence to find.

    `cosines` has that sentence's to every clip of the video.
    """

    sentence: Embedding
    cosines: Floats
    clips: NDArray[np.intp]
    features: Halves
    encodings: Halves
    pickable: NDArray[np.bool_]


class Trace(NamedTuple):
    """What the head computed for one excerpt, padded to T clips and N words. Place T means stop."""

    places: NDArray[np.int64]  # (5)
    chances: Floats  # (T), that each clip shows the sentence
    attention: Floats  # (T, N)
    graph: Floats  # (T, T)
    pointer: Floats  # (5, T + 1), its probabilities at each step


class HeadRunner(ABC):
    def __init__(self, picture_mean: Floats, bank: Floats) -> None:
        self.picture_mean = picture_mean
        """The mean feature of the footage that it was trained on."""
        self._has_shipped_bank = np.array_equal(bank, load_bank())

    def backgrounds(self, encodings: Halves) -> Halves:
        """Each clip's. None are given by a head that was trained with another bank."""
        return encodings[:, -1] if self._has_shipped_bank else encodings[:0, -1]

    def encode_video(self, features: Halves) -> Halves:
        """At index time: one video's features (T, 768) to its encodings (T, D + 1)."""
        windows = encoding_windows(len(features))
        parts = [self._encode(widened(features[None, read]))[0, keep] for read, keep in windows]
        return np.concatenate(parts).astype(np.float16)

    def load(self) -> None:  # noqa: B027 (not every runtime has any)
        """Do now whatever the first `run` would have to."""

    @abstractmethod
    def run(self, excerpts: Sequence[Excerpt], *, cues_only: bool = False) -> list[Trace]:
        """As one batch. `cues_only` zeroes the encodings and the words."""

    @abstractmethod
    def _encode(self, window: Floats) -> Floats:
        """(1, T, 768) to (1, T, D + 1)."""


def padded_pairs(
    features: Sequence[Halves],
    sentences: Sequence[Embedding],
    pickable: Sequence[NDArray[np.bool_]],
) -> dict[str, NDArray[Any]]:
    """The fields of the network's `Batch`."""
    return {
        "features": widened(padded(features)),
        "clip_mask": padded([np.ones(len(video), np.bool_) for video in features]),
        "pickable": padded(pickable),
        "vectors": np.stack([sentence.vector for sentence in sentences]),
        "words": padded([sentence.words.astype(np.float32) for sentence in sentences]),
        "word_mask": padded([np.ones(len(sentence.words), np.bool_) for sentence in sentences]),
    }


def inputs_of(excerpts: Sequence[Excerpt], cues_only: bool) -> dict[str, NDArray[Any]]:
    columns = zip(*((e.features, e.sentence, e.pickable) for e in excerpts), strict=True)
    return padded_pairs(*columns) | {
        "encodings": widened(padded([e.encodings for e in excerpts])),
        "keep": np.full(len(excerpts), not cues_only),
    }
