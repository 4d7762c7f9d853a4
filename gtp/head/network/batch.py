"""The head's input: pairs of a video and a sentence, padded to one shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.head.runner import padded_pairs
from gtpsearch.gtp.runtimes.on_numpy import Halves


@dataclass(frozen=True)
class Batch:
    features: Tensor  # (B, T, 768)
    clip_mask: Tensor  # (B, T)
    pickable: Tensor  # (B, T), true at least once in each row
    vectors: Tensor  # (B, 768)
    words: Tensor  # (B, N, 768)
    word_mask: Tensor  # (B, N), all false for a wordless sentence

    @classmethod
    def of(
        cls,
        features: Sequence[Halves],
        sentences: Sequence[Embedding],
        pickable: Sequence[NDArray[np.bool_]],
        device: torch.device,
    ) -> Self:
        arrays = padded_pairs(features, sentences, pickable)
        return cls(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """(B, T, D) to (B, D). Zero where a row is all padding."""
    return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def masked_softmax(x: Tensor, mask: Tensor) -> Tensor:
    """Over the last dimension. Zero where a row is all padding."""
    return x.masked_fill(~mask, -1e9).softmax(-1) * mask
