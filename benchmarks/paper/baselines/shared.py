"""The examples, the training loop and the parts that several baselines use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.paper.data import Pick
from gtpsearch.gtp.training.evaluation import top_clips
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.sampler import Sampler

WIDTH = 768

_POOL_BATCHES = 300
_REELS_PER_BATCH = 8
_TRIPLETS = 128


class Triplets(NamedTuple):
    """Sentences, and for each a right and a wrong clip of its reel. All are (B, 768)."""

    sentences: Tensor
    right: Tensor
    wrong: Tensor


class Residual(nn.Linear):
    """A linear map that starts as the identity, which keeps the backbone's alignment."""

    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def seeded(seed: int) -> np.random.Generator:
    """Seeds torch too, so call it before making a network."""
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def reel_pool(scenes: Sequence[Scene], random: np.random.Generator) -> list[Moment]:
    """GTP's examples, less those with no words or no wrong clip: no baseline has a use for them."""
    sampler = Sampler(scenes, [])
    reels = (m for _ in range(_POOL_BATCHES) for m in sampler.batch(_REELS_PER_BATCH, random))
    return [m for m in reels if len(m.sentence.words) and not m.right.all()]


def triplets(reels: Sequence[Moment], random: np.random.Generator) -> Triplets:
    chosen = [reels[n] for n in random.integers(len(reels), size=_TRIPLETS)]

    def clips(right: bool) -> Tensor:
        places = (np.flatnonzero(m.right == right) for m in chosen)
        rows = [m.features[p[random.integers(len(p))]] for m, p in zip(chosen, places, strict=True)]
        return torch.from_numpy(np.stack(rows)).float()

    return Triplets(
        torch.from_numpy(np.stack([m.sentence.vector for m in chosen])), clips(True), clips(False)
    )


def huber_rank_loss(leads: Tensor, margin: float) -> Tensor:
    """How far the right clips' leads fall short of `margin`: squared when near, linear when far."""
    shortfalls = F.relu(1 - leads / margin)
    return F.huber_loss(shortfalls, torch.zeros_like(shortfalls), delta=1.5)


def train(network: nn.Module, loss: Callable[[], Tensor], *, steps: int, rate: float) -> None:
    """Adam, at a rate that falls to zero. `loss` draws a new batch each time."""
    optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    network.eval().requires_grad_(False)


def candidates(moment: Moment) -> NDArray[np.intp]:
    return np.flatnonzero(moment.pickable | ~moment.pickable.any())


def top_five(embed: Callable[[Tensor], Tensor], score: Callable[[Tensor, Tensor], Tensor]) -> Pick:
    """`embed` takes a video's features (T, 768); `score` takes its result and a sentence."""

    def pick(moments: Sequence[Moment]) -> list[list[int]]:
        picks, features, embedded = [], None, torch.empty(0)
        for m in moments:
            if m.features is not features:  # The sentences of one video share its array.
                features, embedded = m.features, embed(torch.tensor(m.features).float())
            clips = candidates(m)
            scores = score(embedded, torch.from_numpy(m.sentence.vector)).numpy()
            picks.append(clips[top_clips(scores[clips])].tolist())
        return picks

    return pick
