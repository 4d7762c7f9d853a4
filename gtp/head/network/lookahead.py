"""What the pointer needs to know about the clips that it has not reached yet.

A pointer that moves only forwards cannot take back an early pick. Left to learn that from its
state, it bets on one run of clips. So each candidate's energy gains the worth of the best
thumbnail that can still be made through it: the sum of its clips' gains, less a cost for each pair
of successive picks that are alike. The paper has no such term.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtpsearch.gtp.timeline import MAX_PICKS

IMPOSSIBLE = -1e9

# Copies of one picture tie exactly, and then rounding, which differs between batches, would choose.
_EARLIER_BONUS_PER_CLIP = 2e-4
_COPY_COSINE = 0.95


class Lookahead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Each is linear in a constant, the doubt that even the best clip is right, and how much
        # the video stays in one setting.
        self.sharpness = nn.Parameter(torch.tensor([2.5, 0.0, 0.0]))
        self.cutoff = nn.Parameter(torch.tensor([0.45, 0.0, 0.0]))
        # For picks that are: copies, alike, adjacent, near.
        self.pair_costs = nn.Parameter(
            torch.tensor([[0.2, 0.0, 0.0], [0.0, 0.1, 0.0], [0.0, 0.0, 0.0], [0.0, 0.1, 0.0]])
        )

    def forward(
        self, relevance: Tensor, similarity: Tensor, sameness: Tensor, pickable: Tensor
    ) -> Tensor:
        """To the term (B, 5, T + 1, T + 1).

        From logits (B, T), the cosines between clips (B, T, T) and their median (B, 1).
        """
        places = torch.arange(relevance.shape[1], device=relevance.device)
        log_chance = F.logsigmoid(relevance).masked_fill(~pickable, IMPOSSIBLE)
        best = log_chance.amax(1, keepdim=True)
        context = torch.cat([torch.ones_like(best), 1 - best.exp(), one_setting(sameness)], 1)
        # For F1, a clip is worth picking if it is about half as likely as those already picked.
        gains = (log_chance - best).exp() - (context @ self.cutoff)[:, None]
        gains = gains - _EARLIER_BONUS_PER_CLIP * places

        gap = (places - places[:, None]).clamp(min=1).expand_as(similarity)
        likeness = torch.stack(
            [
                copy_likeness(similarity),
                ((similarity - 0.6) / 0.4).relu(),
                (gap == 1).float(),
                (-gap / 6).exp(),
            ],
            -1,
        )
        costs = (likeness @ (context @ self.pair_costs.T)[:, None, :, None]).squeeze(-1)
        sharpness = (context @ self.sharpness).exp()[:, None, None]
        return self.totals(sharpness * gains[:, None], sharpness * costs, pickable)

    def totals(self, gains: Tensor, costs: Tensor, pickable: Tensor) -> Tensor:
        return best_totals(gains, costs, pickable)


def one_setting(sameness: Tensor) -> Tensor:
    """From 0 for a string of unrelated scenes to 1 for footage of one place or subject."""
    return ((sameness - 0.65) / 0.015).sigmoid()


def copy_likeness(similarity: Tensor) -> Tensor:
    """From 0 for clips that differ visibly to 1 for the same picture."""
    return ((similarity - _COPY_COSINE) / (1 - _COPY_COSINE)).relu()


def best_totals(gains: Tensor, costs: Tensor, pickable: Tensor) -> Tensor:
    """Gains (B, 1, T) and pair costs (B, T, T) to the best total from each step on.

    The result is indexed by step, previous pick and candidate. T stands for "none yet" as a
    previous pick, and for stop, which is worth zero, as a candidate.
    """
    places = torch.arange(gains.shape[-1], device=gains.device)
    later = F.pad(places > places[:, None], (0, 0, 0, 1), value=True)
    moves = (gains - F.pad(costs, (0, 0, 0, 1))).masked_fill(
        ~(later & pickable[:, None]), IMPOSSIBLE
    )
    totals = [F.pad(moves, (0, 1))]
    for _ in range(MAX_PICKS - 1):
        onwards = totals[0][:, :-1].max(-1).values
        totals.insert(0, F.pad(moves + onwards[:, None], (0, 1)))
    return torch.stack(totals, 1)
