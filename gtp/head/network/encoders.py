"""Equation 1: the video and sentence encoders."""

import torch
from torch import Tensor, nn


class BiGRU(nn.Module):
    """(B, T, inputs) to (B, T, 2 * size), zero at padding.

    Each row is reversed within its own length. That keeps padding out of the backward pass
    without packing, which would need the lengths on the host.
    """

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.forwards = nn.GRU(inputs, size, batch_first=True)
        self.backwards = nn.GRU(inputs, size, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(x.shape[1], device=x.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
        rows = torch.arange(x.shape[0], device=x.device)[:, None]
        ahead, _ = self.forwards(x)
        behind, _ = self.backwards(x[rows, mirror])
        return torch.cat([ahead, behind[rows, mirror]], -1) * mask[..., None]


class Encoder(nn.Module):
    """The backbone's vectors (B, T, 768), centred and narrowed, through a BiGRU."""

    def __init__(self, inputs: int, size: int, dropout: float) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(inputs))
        self.scale = nn.Buffer(torch.ones(()))
        self.narrow = nn.Linear(inputs, size)
        self.dropout = nn.Dropout(dropout)
        self.gru = BiGRU(size, size)

    def fit_inputs(self, samples: Tensor) -> None:
        if len(samples):
            self.mean.copy_(samples.mean(0))
            self.scale.copy_((samples - self.mean).std().clamp(min=1e-3))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.gru(self.dropout(self.narrow((x - self.mean) / self.scale)), mask)
