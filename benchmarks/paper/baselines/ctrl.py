"""CTRL: Gao et al., "TALL: Temporal Activity Localization via Language Query", ICCV 2017.

A window with its context, and the sentence, are each projected and normalised. Their product, their
sum and both themselves go through a hidden layer to an alignment and two offsets. This follows the
authors' code (github.com/jiyanggao/TALL); the paper's text was not at hand. Departures, beside
those in `windows`:

- The projections start as the identity, on the window itself. What is learnt of the window's has
  low rank, and the hidden layer has 64 units, not 1,000, to suit the data and one core.
- The sum is left out, since the hidden layer can form it from its two terms.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.paper.baselines.shared import WIDTH, Residual
from benchmarks.paper.baselines.windows import Readout, fit_windows
from benchmarks.paper.data import Pick
from gtpsearch.gtp.training.examples import Scene

_RATE = 1e-4
_RANK = 32


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(3 * WIDTH, _RANK), nn.Linear(_RANK, WIDTH, bias=False)
        nn.init.zeros_(self.up.weight)
        self.sentence = Residual()
        self.readout = Readout(3 * WIDTH)

    def forward(self, windows: Tensor, sentences: Tensor) -> Tensor:
        v = F.normalize(windows[:, :, 1] + self.up(self.down(windows.flatten(2))), dim=-1)
        s = F.normalize(self.sentence(sentences), dim=-1).expand_as(v)
        product = v * s
        # The factor brings the product to the size of its terms.
        return self.readout(torch.cat([WIDTH**0.5 * product, v, s], -1), product.sum(-1))


def fit(scenes: Sequence[Scene], seed: int) -> Pick:
    return fit_windows(_Network, scenes, seed, rate=_RATE)
