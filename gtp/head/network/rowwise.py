"""Statistics over the clips of each row of (B, T), leaving padding out. Results are (B, 1)."""

import torch
from torch import Tensor


def mean(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)


def spread(x: Tensor, mask: Tensor) -> Tensor:
    """The standard deviation, with a floor so that a still video's noise stays small."""
    return (mean((x - mean(x, mask)).square(), mask) + 0.05**2).sqrt()


def maximum(x: Tensor, mask: Tensor) -> Tensor:
    return x.masked_fill(~mask, -torch.inf).amax(1, keepdim=True)


def sameness(similarity: Tensor, mask: Tensor) -> Tensor:
    """The median cosine between clips (B, T, T). A mean would rise with a few still scenes.

    Of two in the middle, it is the upper. ONNX has no median, so the padding is shared out above
    and below the cosines, which puts the median of every row at the same rank.
    """
    real = (mask[:, None] & mask[..., None]).flatten(1)
    rank = (real.shape[1] + 1) // 2
    above = (~real).long().cumsum(1) <= rank - (real.sum(1, keepdim=True) + 1) // 2
    pairs = torch.where(real, similarity.flatten(1), torch.where(above, torch.inf, -torch.inf))
    return pairs.topk(rank, sorted=False).values.amin(1, keepdim=True)
