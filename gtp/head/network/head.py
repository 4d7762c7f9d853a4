"""The head: the blocks of the network, joined."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.head.file import HeadShape
from gtpsearch.gtp.head.network import rowwise
from gtpsearch.gtp.head.network.batch import Batch, masked_mean
from gtpsearch.gtp.head.network.cues import Cues
from gtpsearch.gtp.head.network.encoders import BiGRU, Encoder
from gtpsearch.gtp.head.network.format1 import Format1Cues
from gtpsearch.gtp.head.network.graph import GraphConvolution, adjacency
from gtpsearch.gtp.head.network.interaction import Interaction
from gtpsearch.gtp.head.network.lookahead import Lookahead
from gtpsearch.gtp.head.network.pointer import Picks, Pointer

_INPUT_DROPOUT = 0.3


@dataclass(frozen=True)
class HeadOutput:
    """`relevance` (B, T) is the logit that a clip shows the sentence.

    `attention` is (B, T, N), and `graph` (B, T, T).
    """

    picks: Picks
    relevance: Tensor
    attention: Tensor
    graph: Tensor


class Head(nn.Module):
    def __init__(self, shape: HeadShape) -> None:
        super().__init__()
        self.shape = shape
        size, width = shape.gru_size, 2 * shape.gru_size
        self.video_encoder = Encoder(FEATURE_SIZE, size, _INPUT_DROPOUT)
        self.sentence_encoder = Encoder(FEATURE_SIZE, size, _INPUT_DROPOUT)
        self.cues = (Format1Cues if shape.format == 1 else Cues)(FEATURE_SIZE)
        cues = len(self.cues.NAMES)
        self.interaction = Interaction(width, cues)
        self.convolutions = nn.ModuleList(
            GraphConvolution(width) for _ in range(shape.graph_layers)
        )
        self.readout = BiGRU(width + cues, size)
        self.relevance = nn.Linear(width + cues, 1)
        self.lookahead = Lookahead()
        self.pointer = Pointer(width)

    @property
    def device(self) -> torch.device:
        return self.relevance.weight.device

    def encode(self, features: Tensor, mask: Tensor) -> Tensor:
        """All that needs no sentence, (B, T, D + 1): equation 1, then each clip's background."""
        background = self.cues.matching.background(features)
        return torch.cat([self.video_encoder(features, mask), background[..., None]], -1)

    def forward(
        self,
        batch: Batch,
        encodings: Tensor,
        *,
        keep: Tensor | None = None,
        samples: int = 0,
        truth: Tensor | None = None,
    ) -> HeadOutput:
        """At query time. Where `keep` (B) is false, only the cues are read."""
        mask = batch.clip_mask
        encodings, background = encodings[..., :-1], encodings[..., -1].detach()
        words = self.sentence_encoder(batch.words, batch.word_mask)
        if keep is not None:
            encodings, words = encodings * keep[:, None, None], words * keep[:, None, None]
        similarity = batch.features @ batch.features.transpose(1, 2)
        sameness = rowwise.sameness(similarity, mask)
        cues = self.cues(batch, background, similarity, sameness)
        x, attention = self.interaction(encodings, words, batch.word_mask, cues)
        graph = adjacency(x, mask)
        for convolution in self.convolutions:
            x = convolution(x, graph)
        g = self.readout(torch.cat([x, cues], -1), mask)
        relevance = self.relevance(torch.cat([g, cues], -1)).squeeze(-1)
        # The pointer's loss is noisy, and must not bend the relevance that it stands on.
        lookahead = self.lookahead(relevance.detach(), similarity, sameness, batch.pickable)
        start = masked_mean(words, batch.word_mask)
        picks = self.pointer(g.detach(), start.detach(), batch.pickable, lookahead, samples, truth)
        return HeadOutput(picks, relevance, attention, graph)
