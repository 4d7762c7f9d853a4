"""Choose thumbnails: cut each video down to what the head can read, then run one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.head.file import read_head
from gtpsearch.gtp.head.onnx_head import OnnxHead
from gtpsearch.gtp.head.runner import Excerpt, HeadRunner
from gtpsearch.gtp.runtimes.devices import runs_on_onnx
from gtpsearch.gtp.runtimes.on_numpy import Floats, cosines_of
from gtpsearch.gtp.timeline import CLIP_SECONDS, WINDOW_CLIPS, around, clip_span

MAX_BATCH = 128
"""Videos in one pass through the head. It bounds the memory when k is large."""

BLANK_CONTRAST = 4.0
_STRETCH_CLIPS = 32


@dataclass(frozen=True)
class Pick:
    """`chance` is the head's estimate that the clip shows the sentence."""

    clip: int
    chance: float


def pickable_clips(contrasts: NDArray[np.float32], duration_seconds: float) -> NDArray[np.bool_]:
    """Blank clips, and a last clip under half the length, are picked only for want of others."""
    start, end = clip_span(len(contrasts) - 1, duration_seconds)
    long_enough = np.ones(len(contrasts), np.bool_)
    long_enough[-1] = end - start >= CLIP_SECONDS / 2
    visible = contrasts >= BLANK_CONTRAST
    for choice in (visible & long_enough, visible, long_enough):
        if choice.any():
            return choice
    return np.ones_like(visible)


def excerpt(
    sentence: Embedding,
    features: NDArray[np.float16],
    encodings: NDArray[np.float16],
    pickable: NDArray[np.bool_],
    cosines: Floats | None = None,
) -> Excerpt:
    """A short video whole, or the stretches of a long one that the cosine favours, joined."""
    clips = np.arange(len(features))
    cosines = cosines_of(features, sentence.vector) if cosines is None else cosines
    if len(clips) > WINDOW_CLIPS:
        clips = _favoured_clips(np.where(pickable, cosines, float(cosines.min()) - 1))
    return Excerpt(sentence, cosines, clips, features[clips], encodings[clips], pickable[clips])


def _favoured_clips(cosines: NDArray[np.float32]) -> NDArray[np.intp]:
    chosen = np.zeros(len(cosines), np.bool_)
    while (room := WINDOW_CLIPS - int(chosen.sum())) > 0:
        peak = int(np.where(chosen, -np.inf, cosines).argmax())
        chosen[around(peak, min(room, _STRETCH_CLIPS), len(cosines))] = True
    return np.flatnonzero(chosen)


def select(
    head: HeadRunner, excerpts: Sequence[Excerpt], *, cues_only: bool = False
) -> list[list[Pick]]:
    """The pointer's picks for each excerpt."""
    batches = (excerpts[first : first + MAX_BATCH] for first in range(0, len(excerpts), MAX_BATCH))
    return [
        [Pick(int(e.clips[p]), float(trace.chances[p])) for p in trace.places if p < len(e.clips)]
        for batch in batches
        for e, trace in zip(batch, head.run(batch, cues_only=cues_only), strict=True)
    ]


def open_head(path: Path, device: str, threads: int = 1) -> HeadRunner:
    if runs_on_onnx(device):
        return OnnxHead(read_head(path), threads)
    from gtpsearch.gtp.head.torch_head import TorchHead, load_head

    return TorchHead(load_head(path, device))
