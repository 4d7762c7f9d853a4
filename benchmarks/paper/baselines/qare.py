"""QARE: Vasudevan et al., "Query-adaptive Video Summarization via Quality-aware Relevance
Estimation", ACM MM 2017.

A clip's relevance is its cosine to the sentence in a learnt space, plus a quality that needs no
sentence. The five most relevant are taken. The two terms are in the paper's abstract and the
authors' code (github.com/arunbalajeev/query-video-summary). Their sum, and the Huber rank loss on
each, are from memory. Departures:

- Both projections start as the identity and the quality as zero, so training starts from the
  backbone's cosine. The sentence's projection stands in for the recurrent encoder.
- The quality counts for a quarter. Reels say little about it, and on validation it only does harm.
- The summariser, which adds diversity and representativeness, is left out.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.paper.baselines import shared
from benchmarks.paper.data import Pick
from gtpsearch.gtp.training.examples import Scene

_STEPS = 200
_RATE = 1e-4
_MARGIN = 0.1
_QUALITY_WEIGHT = 0.25


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.clip, self.sentence = shared.Residual(), shared.Residual()
        self.quality = nn.Parameter(torch.zeros(shared.WIDTH, 1))

    def embed(self, clips: Tensor) -> Tensor:
        """(T, 769): a unit vector, then the quality."""
        return torch.cat([F.normalize(self.clip(clips), dim=-1), clips @ self.quality], -1)

    def terms(self, embedded: Tensor, sentences: Tensor) -> Tensor:
        """(T, 2): the cosine and the quality."""
        cosines = (embedded[:, :-1] * F.normalize(self.sentence(sentences), dim=-1)).sum(-1)
        return torch.stack([cosines, embedded[:, -1]], -1)

    def relevance(self, embedded: Tensor, sentence: Tensor) -> Tensor:
        return self.terms(embedded, sentence) @ torch.tensor([1.0, _QUALITY_WEIGHT])


def fit(scenes: Sequence[Scene], seed: int) -> Pick:
    random = shared.seeded(seed)
    reels = shared.reel_pool(scenes, random)
    network = _Network()

    def loss() -> Tensor:
        sentences, right, wrong = shared.triplets(reels, random)
        leads = network.terms(network.embed(right) - network.embed(wrong), sentences)
        return shared.huber_rank_loss(leads, _MARGIN)

    shared.train(network, loss, steps=_STEPS, rate=_RATE)
    return shared.top_five(network.embed, network.relevance)
