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
    """The median cosine between clips (B, T, T). A mean would rise with a few still scenes."""
    pairs = similarity.masked_fill(~(mask[:, None] & mask[..., None]), torch.nan).flatten(1)
    return -(-pairs).nanmedian(1, keepdim=True).values  # Of two in the middle, the upper.
