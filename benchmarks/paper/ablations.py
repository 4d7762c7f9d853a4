"""GTP with one part changed. All are trained by the loop of `gtpsearch train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.paper.data import Method, Pick
from gtpsearch.gtp.head.file import HeadShape
from gtpsearch.gtp.head.network.batch import Batch, masked_softmax
from gtpsearch.gtp.head.network.cues import Cues
from gtpsearch.gtp.head.network.head import Head, HeadOutput
from gtpsearch.gtp.head.network.interaction import Interaction
from gtpsearch.gtp.head.network.lookahead import Lookahead
from gtpsearch.gtp.head.network.pointer import Picks, Pointer
from gtpsearch.gtp.head.runner import HeadRunner
from gtpsearch.gtp.head.torch_head import TorchHead, load_head
from gtpsearch.gtp.timeline import MAX_PICKS
from gtpsearch.gtp.training.evaluation import excerpts_of, head_picks, top_clips
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.trainer import train

STEPS = 400
"""Few, since there are 24 heads to train."""

CUE_COUNT = len(Cues.NAMES)
_WIDTH = 2 * HeadShape().gru_size


class _MeanWord(Interaction):
    def attention(self, u: Tensor, s: Tensor, word_mask: Tensor) -> Tensor:
        return masked_softmax(u.new_zeros(*u.shape[:2], s.shape[1]), word_mask[:, None])


def without_graph() -> Head:
    head = Head(HeadShape(graph_layers=0))
    head.interaction = _MeanWord(_WIDTH, CUE_COUNT)
    return head


@dataclass(frozen=True)
class _WithoutRepeats(Picks):
    drawn: Picks

    def loss(self) -> Tensor:
        return self.drawn.loss()


class _AnyOrder(Pointer):
    def may_follow(self, places: Tensor, pick: Tensor) -> Tensor:
        return pick < places[-1]  # Anything, until it has stopped.

    def forward(self, g: Tensor, *rest: Any, **named: Any) -> Picks:
        drawn = super().forward(g, *rest, **named)
        repeats = (drawn.places[..., None] == drawn.places[..., None, :]).tril(-1).any(-1)
        places = drawn.places.masked_fill(repeats, g.shape[1]).sort().values
        return _WithoutRepeats(places, drawn.log_e, drawn)


class _OneStep(Lookahead):
    """With no order, no pick shuts out another, so there is nothing to look ahead to."""

    def totals(self, gains: Tensor, costs: Tensor, pickable: Tensor) -> Tensor:
        moves = F.pad(gains - F.pad(costs, (0, 0, 0, 1)), (0, 1))
        return moves[:, None].expand(-1, MAX_PICKS, -1, -1)


def without_order() -> Head:
    head = Head(HeadShape())
    head.pointer, head.lookahead = _AnyOrder(_WIDTH), _OneStep()
    return head


class _NoCues(Cues):
    def forward(self, batch: Batch, *_: Tensor, **__: Tensor) -> Tensor:
        return batch.features.new_zeros(*batch.clip_mask.shape, CUE_COUNT)


def without_cues() -> Head:
    head = Head(HeadShape())
    head.cues = _NoCues(len(head.video_encoder.mean))
    return head


class CuesOnly(Head):
    def __init__(self) -> None:
        super().__init__(HeadShape())

    def forward(self, batch: Batch, encodings: Tensor, **options: Any) -> HeadOutput:
        nowhere = torch.zeros(len(encodings), dtype=torch.bool)
        options["keep"] = nowhere
        return super().forward(batch, encodings, **options)


def with_layers(count: int) -> Callable[[], Head]:
    return lambda: Head(HeadShape(graph_layers=count))


def by_classifier(head: HeadRunner, moments: Sequence[Moment]) -> list[list[int]]:
    return [
        e.clips[top_clips(np.where(e.pickable, trace.chances[: len(e.clips)], -1))].tolist()
        for excerpts in excerpts_of(head, moments)
        for e, trace in zip(excerpts, head.run(excerpts), strict=True)
    ]


def ablations(work: Path) -> dict[str, Method]:
    def method(
        file: str, network: Callable[[], Head], decode: Callable[..., list[list[int]]] = head_picks
    ) -> Method:
        def fit(scenes: Sequence[Scene], seed: int) -> Pick:
            path, head = work / f"{file}-{seed}.safetensors", network()
            if not path.exists():
                train(scenes, [], path, start=None, steps=STEPS, seed=seed, network=network)
            head.load_state_dict(load_head(path).state_dict())
            return partial(decode, TorchHead(head.eval()))

        return fit

    return {
        "GTP": method("layers-2", with_layers(2)),
        "GTP-G": method("no-graph", without_graph),
        # The pointer's loss reaches no other part, so training without it gives the same weights.
        "GTP-P": method("layers-2", with_layers(2), by_classifier),
        "GTP-C": method("no-order", without_order),
        "GTP, 1 graph layer": method("layers-1", with_layers(1)),
        "GTP, 3 graph layers": method("layers-3", with_layers(3)),
        "GTP, 4 graph layers": method("layers-4", with_layers(4)),
        "GTP, no cues": method("no-cues", without_cues),
        "GTP, cues only": method("cues-only", CuesOnly),
    }
