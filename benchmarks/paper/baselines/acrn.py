"""ACRN: Liu et al., "Attentive Moment Retrieval in Videos", SIGIR 2018.

The sentence attends over a window and its context, each remembered together with those before it.
The outer product of the result and the sentence, both with a 1 appended, goes through a hidden
layer to an alignment and two offsets. Only the abstract and an outline of these three parts were at
hand: the equations are from memory, and the loss is taken to be CTRL's. Departures, beside those in
`windows`:

- The attention has a learnt bias for each place, which starts in favour of the window itself.
- The sentence's projection starts as the identity, and the attended features have none.
- Learnt layers narrow both sides before the outer product, where the paper pools them.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.paper.baselines.shared import WIDTH, Residual
from benchmarks.paper.baselines.windows import Readout, fit_windows
from benchmarks.paper.data import Pick
from gtpsearch.gtp.training.examples import Scene

_RATE = 3e-4
_NARROW = 16
_WINDOW_BIAS = 3.0


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.key, self.query, self.narrow_v, self.narrow_s = (
            nn.Linear(WIDTH, _NARROW) for _ in range(4)
        )
        self.places = nn.Parameter(torch.tensor([0, _WINDOW_BIAS, 0]))
        self.sentence = Residual()
        self.readout = Readout((_NARROW + 1) ** 2)

    def forward(self, windows: Tensor, sentences: Tensor) -> Tensor:
        memory = self.key(windows).cumsum(2).tanh()
        energies = (memory * self.query(sentences).tanh()[:, :, None]).sum(-1) + self.places
        v = F.normalize((energies.softmax(-1)[:, :, None] @ windows)[:, :, 0], dim=-1)
        s = F.normalize(self.sentence(sentences), dim=-1)
        left, right = (F.pad(x, (0, 1), value=1) for x in (self.narrow_v(v), self.narrow_s(s)))
        return self.readout((left[..., None] * right[:, :, None]).flatten(2), (v * s).sum(-1))


def fit(scenes: Sequence[Scene], seed: int) -> Pick:
    return fit_windows(_Network, scenes, seed, rate=_RATE)
