"""What CTRL and ACRN share: score sliding windows, and move the ends of the best one.

As in CTRL's code (github.com/jiyanggao/TALL), a window is right if its IoU with the moment is over
0.5 and under 15% of it lies outside. The loss is logistic on alignment, with right and wrong
windows weighted equally, plus L1 on the right windows' offsets. Departures, for both methods:

- Windows have one length, five clips, with two clips of context on each side. Sets of several
  lengths did no better on validation. So only moments of five to nine clips are learnt from.
- Wrong windows come from the same reel, not from the batch's other pairs.
- The alignment is the network's output plus the scaled cosine of the two embeddings. The output
  starts at zero, so training starts from the backbone's cosine.
- The thumbnail is the middle five clips of the segment.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.paper.baselines import shared
from benchmarks.paper.data import Pick
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.timeline import MAX_PICKS, around
from gtpsearch.gtp.training.examples import Moment, Scene

Spans = NDArray[np.int64]
"""(W, 2): each window's first clip, and the clip after its last."""

_WINDOW_CLIPS = 5
_CONTEXT_CLIPS = 2
_STEPS = 200
_REELS = 32
_WRONG_WINDOWS = 3
_OFFSET_WEIGHT = 0.1
_HIDDEN = 64
_COSINE_SCALE = 40.0
_COSINE_THRESHOLD = 0.07


class Readout(nn.Module):
    """From fused embeddings and their cosine to (..., 3): the alignment and the two offsets."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.hidden, self.out = nn.Linear(inputs, _HIDDEN), nn.Linear(_HIDDEN, 3)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, fused: Tensor, cosines: Tensor) -> Tensor:
        aligned = _COSINE_SCALE * (cosines - _COSINE_THRESHOLD)
        return self.out(self.hidden(fused).relu()) + F.pad(aligned[..., None], (0, 2))


class _Example(NamedTuple):
    reel: Moment
    ends: NDArray[np.int64]
    right: Spans
    wrong: Spans


def fit_windows(
    make: Callable[[], nn.Module], scenes: Sequence[Scene], seed: int, *, rate: float
) -> Pick:
    """The network takes windows (B, W, 3, 768) and sentences (B, 1, 768), and ends in `Readout`."""
    random = shared.seeded(seed)
    labelled = map(_example, shared.reel_pool(scenes, random))
    examples = [e for e in labelled if len(e.right) and len(e.wrong)]
    network = make()

    def loss() -> Tensor:
        windows, sentences, offsets = [], [], []
        for number in random.integers(len(examples), size=_REELS):
            reel, ends, right, wrong = examples[number]
            spans = np.vstack([random.choice(right), random.choice(wrong, _WRONG_WINDOWS)])
            windows.append(_pooled(reel.features, spans))
            sentences.append(torch.from_numpy(reel.sentence.vector[None]))
            offsets.append(ends - spans[0])
        out = network(torch.stack(windows), torch.stack(sentences))
        alignment = F.softplus(-out[:, 0, 0]).mean() + F.softplus(out[:, 1:, 0]).mean()
        regression = F.l1_loss(out[:, 0, 1:], torch.from_numpy(np.stack(offsets)).float())
        return alignment + _OFFSET_WEIGHT * regression

    shared.train(network, loss, steps=_STEPS, rate=rate)
    return lambda moments: [_thumbnail(network, moment) for moment in moments]


def _thumbnail(network: nn.Module, moment: Moment) -> list[int]:
    spans, clips = _spans(len(moment.features)), shared.candidates(moment)
    spans = spans[np.diff(np.searchsorted(clips, spans))[:, 0] > 0]
    out = network(
        _pooled(moment.features, spans)[None], torch.from_numpy(moment.sentence.vector[None, None])
    )[0]
    best = int(out[:, 0].argmax())
    moved = clips[slice(*np.searchsorted(clips, np.rint(spans[best] + out[best, 1:].numpy())))]
    segment = moved if len(moved) else clips[slice(*np.searchsorted(clips, spans[best]))]
    return segment[around(len(segment) // 2, MAX_PICKS, len(segment))].tolist()


def _spans(clips: int) -> Spans:
    length = min(_WINDOW_CLIPS, clips)
    return np.array([(first, first + length) for first in range(clips - length + 1)])


def _pooled(features: Halves, spans: Spans) -> Tensor:
    """(W, 3, 768): the means before, in and after each window. At an end, it is its own context."""
    bounds = spans[:, [0, 0, 1, 1]] + [-_CONTEXT_CLIPS, 0, 0, _CONTEXT_CLIPS]
    places = np.arange(len(features))
    members = (bounds[:, :-1, None] <= places) & (places < bounds[:, 1:, None])
    members = np.where(members.any(-1, keepdims=True), members, members[:, 1:2])
    return F.normalize(torch.from_numpy(members).float(), 1, -1) @ torch.tensor(features).float()


def _example(reel: Moment) -> _Example:
    """A scene that comes back later is timed by its longest showing."""
    runs = np.flatnonzero(np.diff(reel.right, prepend=False, append=False)).reshape(-1, 2)
    ends, spans = runs[np.diff(runs).argmax()], _spans(len(reel.right))
    lengths = spans[:, 1] - spans[:, 0]
    inside = np.diff(spans.clip(*ends))[:, 0]
    right = (inside > 0.5 * (lengths + ends[1] - ends[0] - inside)) & (inside > 0.85 * lengths)
    hits = np.diff(np.searchsorted(np.flatnonzero(reel.right), spans))[:, 0]
    return _Example(reel, ends, spans[right], spans[hits <= 0.5 * lengths])
