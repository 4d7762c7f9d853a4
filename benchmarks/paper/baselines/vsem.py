"""VSEM: Liu et al., "Multi-Task Deep Visual-Semantic Embedding for Video Thumbnail Selection",
CVPR 2015.

Clips are projected into the fixed space of the sentences, under a hinge loss that ranks right pairs
above wrong ones. The five most relevant are taken. Neither the paper's text nor any code was at
hand, so this form is from memory. Departures:

- The projection starts as the identity, and its result is normalised, so training starts from the
  backbone's cosine.
- There is one task, since there are no click-through images to share the embedding with.
- A wrong pair has a wrong clip of the same reel, where the paper has a wrong query.
- Relevance is not fused with a score for how representative the clip is.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.paper.baselines import shared
from benchmarks.paper.data import Pick
from gtpsearch.gtp.training.examples import Scene

_STEPS = 200
_RATE = 1e-4
_MARGIN = 0.05


def fit(scenes: Sequence[Scene], seed: int) -> Pick:
    random = shared.seeded(seed)
    reels = shared.reel_pool(scenes, random)
    projection = shared.Residual()

    def embed(clips: Tensor) -> Tensor:
        return F.normalize(projection(clips), dim=-1)

    def loss() -> Tensor:
        sentences, right, wrong = shared.triplets(reels, random)
        leads = ((embed(right) - embed(wrong)) * sentences).sum(-1)
        return F.relu(_MARGIN - leads).mean()

    shared.train(projection, loss, steps=_STEPS, rate=_RATE)
    return shared.top_five(embed, torch.mv)
