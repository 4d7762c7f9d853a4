"""Write the shipped adapter: python -m benchmarks.fitting.adapter DATA MATERIAL

The thresholds that go with it come from `thresholds`.
"""

import math
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor
from torch.nn import functional as F

from benchmarks.fitting.material import Captioned, features_of, json_lines, msrvtt_clips
from benchmarks.fitting.searches import (
    entries,
    mentions,
    nonsense,
    reserved_words,
    short_searches,
    vectors_of,
)
from benchmarks.make_languages import LANGUAGES, TRANSLATIONS
from gtpsearch.gtp.backbone.adapter import Adapter
from gtpsearch.gtp.backbone.bank import discounts
from gtpsearch.gtp.backbone.spec import SHIPPED_ADAPTER
from gtpsearch.gtp.runtimes.on_numpy import Floats, unit, widened
from gtpsearch.query.evaluation.words import NAMING_CAPTIONS

CAPTIONS = 3
"""For each clip. More gained nothing."""

_AXES = 512
_STEPS = 60
_RATE = 1.5e-3
_DECAY = 0.12
_TEMPERATURE = 0.01
_CAPTIONS_PER_STEP, _SHORT_PER_STEP = 768, 256
_POOLED_SHARE_FOR_CAPTIONS = 0.3
_DOUBT_MARGIN = 0.5  # A real search that is doubted only loses its "sure", so lean towards doubt.


def fit_adapter(clips: Sequence[Captioned], reserved: Sequence[str]) -> Adapter:
    captions = [caption for clip in clips for caption in clip.captions[:CAPTIONS]]
    short = short_searches(clips, reserved)
    named = torch.from_numpy(mentions([*captions, *short], clips))
    right = named >= NAMING_CAPTIONS
    right[: len(captions)] = torch.eye(len(clips), dtype=torch.bool).repeat_interleave(CAPTIONS, 0)
    looks = unit(np.stack([widened(features_of(clip.frames)).mean(0) for clip in clips]))
    texts = vectors_of([*captions, *short])
    real = [*texts[: 2000 * CAPTIONS : CAPTIONS], *texts[len(captions) :]]
    return Adapter(
        **_fit_matching(texts, len(captions), looks, right, right | (named > 0)),
        **_fit_doubt(np.stack(real)),
    )


def _fit_matching(
    vectors: Floats, captions: int, looks: Floats, right: Tensor, not_wrong: Tensor
) -> dict[str, Floats]:
    """The first of the `vectors` are `captions`, and the rest are short searches."""
    torch.manual_seed(0)
    texts, videos = torch.from_numpy(vectors), torch.from_numpy(looks)
    balanced = torch.cat([texts[:captions:CAPTIONS], texts[captions:]])
    text_mean, video_mean = balanced.mean(0), videos.mean(0)
    text_axes, video_axes = _axes(balanced - text_mean), _axes(videos - video_mean)
    x, y = (texts - text_mean) @ text_axes, (videos - video_mean) @ video_axes
    margins = texts @ videos.T - torch.from_numpy(discounts(looks))
    shift, bias = (torch.zeros(shape, requires_grad=True) for shape in ((_AXES, _AXES), _AXES))

    def losses(rows: Tensor) -> tuple[Tensor, Tensor]:
        scores = margins[rows] + x[rows] @ shift @ y.T + (x[rows] @ bias)[:, None]
        return _losses(scores / _TEMPERATURE, right[rows], not_wrong[rows])

    optimizer = torch.optim.Adam([{"params": [shift], "pace": 1}, {"params": [bias], "pace": 4}])
    for step in range(_STEPS):
        for group in optimizer.param_groups:
            group["lr"] = group["pace"] * _RATE * min((step + 1) / 3, 1 - step / _STEPS)
        own, pooled = losses(torch.randint(captions, (_CAPTIONS_PER_STEP,)))
        total = own + _POOLED_SHARE_FOR_CAPTIONS * pooled
        total = total + sum(losses(torch.randint(captions, len(texts), (_SHORT_PER_STEP,))))
        optimizer.zero_grad()
        (total + _DECAY * (shift.square().sum() + bias.square().sum() / 10)).backward()
        optimizer.step()
    matrix = (text_axes @ shift @ video_axes.T).detach()
    offsets = (text_axes @ bias).detach() - matrix @ video_mean
    return {"mean": text_mean.numpy(), "shift": matrix.numpy(), "offset": offsets.numpy()}


def _losses(logits: Tensor, right: Tensor, not_wrong: Tensor) -> tuple[Tensor, Tensor]:
    """A right video against its own search's wrong ones, and against those of all searches.

    The first orders each list. The second puts all lists on one scale, as a threshold needs.
    """
    wrong = logits.masked_fill(not_wrong, -1e4).logsumexp(1)
    rows, columns = right.nonzero().T
    weights = 1 / right.sum(1)[rows] / len(logits)
    own, pooled = (
        (F.softplus(rivals - logits[rows, columns]) * weights).sum()
        for rivals in (wrong[rows], wrong.logsumexp(0) - math.log(len(logits)))
    )
    return own, pooled


def _axes(centred: Tensor) -> Tensor:
    axes: Tensor = torch.linalg.eigh(centred.T @ centred).eigenvectors
    return axes[:, -_AXES:]


def _fit_doubt(real: Floats) -> dict[str, Floats]:
    """A logistic regression that tells searches which no picture answers from the others."""
    lines = json_lines(TRANSLATIONS / "parallel.jsonl")
    ordinary = [*entries("bank"), *(line[language] for line in lines for language in LANGUAGES)]
    groups = [  # Each with its label and its weight.
        (vectors_of(nonsense(500, seed=0)), 1.0, 1.5),
        (vectors_of(entries("unseeable")), 1.0, 2.0),
        (vectors_of(entries("seeable")), 0.0, 3.0),
        (np.concatenate([real, vectors_of(ordinary)]), 0.0, 0.5),
    ]
    x = torch.from_numpy(np.concatenate([vectors for vectors, _, _ in groups]))
    labels, weights = torch.tensor([rest for vectors, *rest in groups for _ in vectors]).T
    mean, w = x.mean(0), torch.zeros(x.shape[1] + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([w], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = 10 * (x - mean) @ w[1:] + w[0]
        total = F.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        (total := total + w[1:].square().sum()).backward()
        return total

    optimizer.step(loss)
    doubt = 10 * w[1:].detach()
    bar = doubt @ mean - w[:1].detach() - _DOUBT_MARGIN
    return {"doubt": doubt.numpy(), "doubt_from": bar.numpy()}


def main(data: Path, material: Path) -> None:
    adapter = fit_adapter(msrvtt_clips(data, material), reserved_words(data))
    weights = vars(adapter) | {"shift": adapter.shift.astype(np.float16)}
    SHIPPED_ADAPTER.write_bytes(save(weights))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
