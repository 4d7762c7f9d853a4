"""The head's input: pairs of a video and a sentence, padded to one shape."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gtpsearch.gtp.backbone import Sentence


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
        features: Sequence[Tensor],
        sentences: Sequence[Sentence],
        pickable: Sequence[Tensor] | None = None,
    ) -> Self:
        clip_mask = _mask([len(video) for video in features])
        word_mask = _mask([len(sentence.words) for sentence in sentences])
        words = torch.zeros(*word_mask.shape, features[0].shape[1])
        words[word_mask] = torch.cat([sentence.words for sentence in sentences]).float()
        return cls(
            features=pad(features).float(),
            clip_mask=clip_mask,
            pickable=clip_mask if pickable is None else pad(pickable),
            vectors=torch.stack([sentence.vector for sentence in sentences]),
            words=words,
            word_mask=word_mask,
        )

    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))


def pad(rows: Sequence[Tensor]) -> Tensor:
    return pad_sequence(list(rows), batch_first=True)


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """(B, T, D) to (B, D). Zero where a row is all padding."""
    return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def masked_softmax(x: Tensor, mask: Tensor) -> Tensor:
    """Over the last dimension. Zero where a row is all padding."""
    return x.masked_fill(~mask, -1e9).softmax(-1) * mask


def _mask(lengths: Sequence[int]) -> Tensor:
    return torch.arange(max(1, *lengths)) < torch.tensor(lengths)[:, None]
