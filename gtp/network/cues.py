"""Cues: what the backbone already knows about each clip and the sentence.

On little data, the paper's network cannot learn to align clips with words, and stays at chance.
The cues hand it the backbone's alignment.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtpsearch.gtp.network.batch import Batch, masked_softmax

CUE_COUNT = 19

_COSINE_UNIT = 0.05  # About the gap between a sentence's right and wrong pictures.
_PICTURE_SCALE = 0.2  # Brings cosines between pictures to the range of those with sentences.
_BANK_SIZE = 1024
_BANK_NEIGHBOURS = 16
_NOISY_DIRECTIONS = 64


class Cues(nn.Module):
    """A batch, and the cosines between its clips (B, T, T), to cues (B, T, CUE_COUNT)."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(inputs))
        self.bank = nn.Buffer(torch.zeros(_BANK_SIZE, inputs))
        self.noise = nn.Buffer(torch.zeros(_NOISY_DIRECTIONS, inputs))

    def fit_inputs(self, scenes: Sequence[Tensor], bank: Tensor) -> None:
        """Find the directions in which features vary while the scene stays the same."""
        self.mean.copy_(torch.cat(list(scenes)).mean(0))
        self.bank.copy_(bank)
        variances, directions = torch.linalg.eigh(
            torch.cat([scene - scene.mean(0) for scene in scenes]).T.cov(correction=0)
        )
        floor = 3 * variances.mean() + 1e-12
        damping = 1 - (1 + variances.clamp(min=0) / floor).rsqrt()
        self.noise.copy_((directions * damping.sqrt()).T[-_NOISY_DIRECTIONS:])

    def _sharpened(self, vectors: Tensor) -> Tensor:
        """Less what the sentence shares with similar ones, and less the noisy directions."""
        nearest = (vectors @ self.bank.T).topk(_BANK_NEIGHBOURS).indices
        vectors = vectors - 0.5 * self.bank[nearest].mean(1)
        return F.normalize(vectors - vectors @ self.noise.T @ self.noise, dim=1)

    def forward(self, batch: Batch, similarity: Tensor) -> Tensor:
        mask = batch.clip_mask
        worded = batch.word_mask[:, :1]
        picture = _PICTURE_SCALE * F.normalize(batch.vectors - self.mean, dim=1)
        plain = torch.where(worded, batch.vectors, picture)
        sharp = torch.where(worded, self._sharpened(batch.vectors), picture)
        cosine, match = (batch.features @ torch.stack([plain, sharp], -1) / _COSINE_UNIT).unbind(-1)
        z = _standardised(match, mask)

        def averaged(x: Tensor, logits: Tensor) -> Tensor:
            return (masked_softmax(logits, mask[:, None]) * x[:, None]).sum(-1)

        places = torch.arange(mask.shape[1], device=mask.device)
        gap = (places - places[:, None]).abs()
        smoothed = [
            averaged(z, -gap / 1.0),
            averaged(z, -gap / 4.0),
            averaged(z, similarity / 0.1),  # Over the clips that look alike.
            averaged(z, similarity / 0.15 - gap / 6.0),
        ]
        like_best = (similarity * masked_softmax(4 * smoothed[-1], mask)[:, None]).sum(-1)
        like_previous = F.pad(similarity.diagonal(-1, 1, 2), (1, 0), value=0.5)
        like_next = F.pad(similarity.diagonal(1, 1, 2), (0, 1))
        like_next = torch.where(F.pad(mask[:, 1:], (0, 1)), like_next, 0.5)
        like_all = (similarity * mask[:, None]).sum(-1) / mask.sum(1, keepdim=True)
        cues = [
            cosine - 1,
            _standardised(cosine, mask),
            _less_maximum(cosine, mask),
            z,
            _less_maximum(match, mask),
            *smoothed,
            *(_less_maximum(smoothed[n], mask) for n in (0, 3)),
            *(5 * (x - 0.7) for x in (like_best, like_previous, like_next, like_all)),
            # Of the whole video: they tell a string of different scenes from one long scene.
            10 * (_mean(like_all, mask) - 0.7),
            _mean(cosine, mask),
            3 * _spread(match, mask) - 1,
            mask.sum(1, keepdim=True).log() - 3.5,
        ]
        return torch.stack([cue.expand_as(mask) for cue in cues], -1) * mask[..., None]


def _mean(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)


def _spread(x: Tensor, mask: Tensor) -> Tensor:
    """The standard deviation, with a floor so that a still video's noise stays small."""
    return (_mean((x - _mean(x, mask)).square(), mask) + 0.05**2).sqrt()


def _standardised(x: Tensor, mask: Tensor) -> Tensor:
    return (x - _mean(x, mask)) / _spread(x, mask)


def _less_maximum(x: Tensor, mask: Tensor) -> Tensor:
    return x - x.masked_fill(~mask, -torch.inf).amax(1, keepdim=True)
