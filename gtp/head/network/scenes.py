"""Estimate which clips belong to one scene, from how alike the clips around each gap look."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_REACH = 4  # Clips on each side of a gap.
_HIDDEN = 16


class SameScene(nn.Module):
    """Cosines between clips (B, T, T) to the log chance that no cut lies between them."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(3 * _REACH + 3, _HIDDEN)
        self.cut = nn.Linear(_HIDDEN, 1)

    def forward(self, similarity: Tensor, mask: Tensor, sameness: Tensor) -> Tensor:
        """`sameness` (B, 1) is the median cosine over the whole video."""
        clips = mask.shape[1]
        alike = 5 * (torch.where(mask[:, None] & mask[..., None], similarity, 0.5) - 0.7)
        alike = F.pad(alike, (_REACH,) * 4, value=-1)
        # For the gap before each clip: the clips behind it and ahead of it, nearest first.
        at = torch.arange(clips, device=mask.device)[:, None] + _REACH
        steps = torch.arange(_REACH, device=mask.device)
        behind, ahead = at - 1 - steps, at + steps
        across = alike[:, behind[:, :, None], ahead[:, None]]
        closest = across.flatten(2).amax(-1, keepdim=True)
        seen = [
            across.amax(-1),
            across.amax(-2),
            across.diagonal(0, -2, -1),
            alike[:, behind[:, :1], behind[:, 1:2]],
            alike[:, ahead[:, :1], ahead[:, 1:2]],
            5 * (sameness[..., None] - 0.7).expand_as(closest),
        ]
        logits = self.cut(self.hidden(torch.cat(seen, -1)).relu()) - 3 * closest
        cuts = F.softplus(logits).squeeze(-1).cumsum(1)
        return -(cuts[:, None] - cuts[..., None]).abs()
