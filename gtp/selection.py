"""Choose thumbnails: cut each video down to what the head can read, then run one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.devices import full_precision, in_batches
from gtpsearch.gtp.network.batch import Batch, pad
from gtpsearch.gtp.network.head import Head, HeadOutput
from gtpsearch.gtp.timeline import CLIP_SECONDS, WINDOW_CLIPS, around, clip_span

MAX_BATCH = 128
"""Videos in one pass through the head. It bounds the memory when k is large."""

_BLANK_CONTRAST = 4.0
_PASSAGE_CLIPS = 32


@dataclass(frozen=True)
class Excerpt:
    """Up to WINDOW_CLIPS clips of a video, by their numbers in it, and the sentence to find.

    `cosines` has that sentence's to every clip of the video.
    """

    sentence: Sentence
    cosines: Tensor
    clips: NDArray[np.intp]
    features: Tensor
    encodings: Tensor
    pickable: Tensor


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
    visible = contrasts >= _BLANK_CONTRAST
    for choice in (visible & long_enough, visible, long_enough):
        if choice.any():
            return choice
    return np.ones_like(visible)


def excerpt(
    sentence: Sentence,
    features: NDArray[np.float16],
    encodings: NDArray[np.float16],
    pickable: NDArray[np.bool_],
) -> Excerpt:
    """A short video whole, or the windows of a long one that the cosine favours, joined."""
    clips = np.arange(len(features))
    cosines = torch.from_numpy(features).float() @ sentence.vector
    if len(clips) > WINDOW_CLIPS:
        clips = _favoured_clips(np.where(pickable, cosines.numpy(), float(cosines.min()) - 1))
    return Excerpt(
        sentence,
        cosines,
        clips,
        *(torch.from_numpy(rows[clips]) for rows in (features, encodings, pickable)),
    )


def _favoured_clips(cosines: NDArray[np.float32]) -> NDArray[np.intp]:
    chosen = np.zeros(len(cosines), np.bool_)
    while (room := WINDOW_CLIPS - int(chosen.sum())) > 0:
        peak = int(np.where(chosen, -np.inf, cosines).argmax())
        chosen[around(peak, min(room, _PASSAGE_CLIPS), len(cosines))] = True
    return np.flatnonzero(chosen)


@torch.inference_mode()
def select(head: Head, excerpts: Sequence[Excerpt], *, cues_only: bool = False) -> list[list[Pick]]:
    """The pointer's picks for each excerpt. `cues_only` zeroes the encodings and the words."""
    return in_batches(partial(_select, head, cues_only), excerpts, MAX_BATCH)


@torch.inference_mode()
def run_head(head: Head, some: Sequence[Excerpt], *, cues_only: bool = False) -> HeadOutput:
    batch = Batch.of(
        [e.features for e in some], [e.sentence for e in some], [e.pickable for e in some]
    ).to(head.device)
    encodings = pad([e.encodings for e in some]).to(head.device).float()
    keep = torch.zeros(len(some), dtype=torch.bool, device=head.device) if cues_only else None
    with full_precision(head.device):
        return head(batch, encodings, keep=keep)


def _select(head: Head, cues_only: bool, some: Sequence[Excerpt]) -> list[list[Pick]]:
    output = run_head(head, some, cues_only=cues_only)
    rows = zip(output.picks.places[:, 0].tolist(), output.relevance.sigmoid().tolist(), strict=True)
    return [
        [Pick(int(e.clips[place]), chances[place]) for place in places if place < len(e.clips)]
        for e, (places, chances) in zip(some, rows, strict=True)
    ]
