"""Equations 2 to 4: each clip attends to the words, and is fused with what it read."""

import torch
from torch import Tensor, nn

from gtpsearch.gtp.head.network.batch import masked_softmax


class Interaction(nn.Module):
    """Clips u (B, T, D), words s (B, N, D) and cues (B, T, C) to h (B, T, D), and the attention."""

    def __init__(self, width: int, cues: int) -> None:
        super().__init__()
        self.word_key = nn.Linear(width, width // 2, bias=False)
        self.clip_key = nn.Linear(width, width // 2)
        self.energy = nn.Linear(width // 2, 1, bias=False)
        self.fusion = nn.Linear(2 * width + cues, width)

    def attention(self, u: Tensor, s: Tensor, word_mask: Tensor) -> Tensor:
        """Equation 2, (B, T, N)."""
        keys = self.word_key(s)[:, None] + self.clip_key(u)[:, :, None]
        return masked_softmax(self.energy(keys.tanh()).squeeze(-1), word_mask[:, None])

    def forward(
        self, u: Tensor, s: Tensor, word_mask: Tensor, cues: Tensor
    ) -> tuple[Tensor, Tensor]:
        attention = self.attention(u, s, word_mask)
        c = attention @ s  # (3)
        return self.fusion(torch.cat([u, c, cues], -1)).relu(), attention  # (4)
