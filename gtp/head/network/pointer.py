"""Equations 7 to 9: the pointer, which picks clips in time order and then stops.

Place T, one past the batch's last clip, means stop. Nothing in the loop waits for the host.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtpsearch.gtp.head.network.lookahead import IMPOSSIBLE
from gtpsearch.gtp.timeline import MAX_PICKS


@dataclass(frozen=True)
class Picks:
    """For each of S tries: `places` (B, S, 5), and log e at each step (B, S, 5, T + 1)."""

    places: Tensor
    log_e: Tensor

    def loss(self) -> Tensor:
        """Equation 9, (B, S). Steps after the stop have no choice, so they add nothing."""
        return -self.log_e.take_along_dim(self.places[..., None], -1).sum((-2, -1))


class Pointer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.clip_key = nn.Linear(width, width // 2)
        self.state_key = nn.Linear(width, width // 2, bias=False)
        self.energy = nn.Linear(width // 2, 1, bias=False)
        self.cell = nn.GRUCell(width, width)
        nn.init.zeros_(self.energy.weight)

    def forward(
        self,
        g: Tensor,
        start: Tensor,
        pickable: Tensor,
        lookahead: Tensor,
        samples: int = 0,
        truth: Tensor | None = None,
    ) -> Picks:
        """Take the arg max at each step, or with `samples`, draw that many tries.

        g is (B, T, D), the first state `start` (B, D), and `lookahead` (B, 5, T + 1, T + 1): a
        term for the energies, by step, previous pick (T at the first step) and candidate.
        In training, the picks follow `truth` (B, 5) wherever that is not negative.
        """
        videos, stop, _ = g.shape
        tries = max(1, samples)
        g = F.pad(g, (0, 0, 0, 1))
        keys = self.clip_key(g)[:, None]
        state = start[:, None].expand(-1, tries, -1)
        places = torch.arange(stop + 1, device=g.device)
        rows = torch.arange(videos, device=g.device)[:, None]
        is_clip = F.pad(pickable, (0, 1))[:, None]
        allowed = is_clip  # A thumbnail is never empty, so stop is masked at the first step.
        pick = torch.full((videos, tries, 1), stop, device=g.device)
        picks, steps = [], []
        for step in range(MAX_PICKS):
            energies = self.energy((keys + self.state_key(state)[:, :, None]).tanh()).squeeze(-1)
            energies = energies + lookahead[:, step][rows, pick[..., 0]]
            log_e = energies.masked_fill(~allowed, IMPOSSIBLE).log_softmax(-1)  # (7)
            gumbel = (
                -torch.empty_like(log_e).exponential_().clamp(min=1e-20).log() if samples else 0
            )
            pick = (log_e + gumbel).argmax(-1, keepdim=True)
            if truth is not None:
                true_pick = truth[:, step, None, None]
                pick = torch.where(true_pick < 0, pick, true_pick)
            picks.append(pick)
            steps.append(log_e)
            state = self._next_state(log_e.exp() @ g, state)  # (8)
            allowed = (is_clip & self.may_follow(places, pick)) | (places == stop)
        return Picks(torch.cat(picks, -1), torch.stack(steps, 2))

    def _next_state(self, read: Tensor, state: Tensor) -> Tensor:
        """One step of the GRU, written out because `nn.GRUCell` cannot be exported to ONNX."""
        cell, width = self.cell, self.cell.hidden_size
        seen = F.linear(read, cell.weight_ih, cell.bias_ih)
        held = F.linear(state, cell.weight_hh, cell.bias_hh)
        gates = (seen + held).sigmoid()
        reset, update = gates[..., :width], gates[..., width : 2 * width]
        new = (seen[..., 2 * width :] + reset * held[..., 2 * width :]).tanh()
        return new + update * (state - new)

    def may_follow(self, places: Tensor, pick: Tensor) -> Tensor:
        """The order mask."""
        return places > pick
