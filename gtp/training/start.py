"""The parts of a new head that are fitted in closed form."""

import copy
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gtpsearch.gtp.backbone.bank import load_bank
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.network.matching import Matching
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.sampler import Sampler

_FOLDS = 3


@dataclass(frozen=True)
class Fold:
    """Examples, and the matching to use on them."""

    sampler: Sampler
    matching: Matching


def fitted(head: Head, scenes: Sequence[Scene], moments: Sequence[Moment]) -> Head:
    sentences = [s for scene in scenes for s in scene.sentences] + [m.sentence for m in moments]
    vectors, pictures = _pairs(scenes, moments)
    head.video_encoder.fit_inputs(pictures)
    head.sentence_encoder.fit_inputs(
        torch.from_numpy(np.concatenate([s.words for s in sentences])).float()
    )
    head.cues.matching.bank.copy_(torch.from_numpy(load_bank()))
    head.cues.matching.fit_pairs(vectors, pictures)
    return head


def held_out_folds(head: Head, scenes: Sequence[Scene], moments: Sequence[Moment]) -> list[Fold]:
    """Each fold with a matching fitted on the others. None if there is too little to split.

    The matching favours the footage that it was fitted on. If that were among the right clips,
    the network would learn to trust it too far, and if among the wrong ones, to ignore it.
    """
    folds = []
    for fold in range(_FOLDS):
        inside = [s for s in scenes if _fold(s) == fold], [m for m in moments if _fold(m) == fold]
        others = [s for s in scenes if _fold(s) != fold], [m for m in moments if _fold(m) != fold]
        if not (Sampler.can_use(*inside) and any(others)):
            return []
        matching = copy.deepcopy(head.cues.matching)
        matching.fit_pairs(*_pairs(*others))
        folds.append(Fold(Sampler(*inside), matching))
    return folds


def _fold(example: Scene | Moment) -> int:
    return zlib.crc32(os.fsencode(example.source)) % _FOLDS


def _pairs(scenes: Sequence[Scene], moments: Sequence[Moment]) -> tuple[Tensor, Tensor]:
    """Each sentence's vector, and the mean feature of what it describes."""
    pairs = [(sentence, scene.features) for scene in scenes for sentence in scene.sentences]
    pairs += [(m.sentence, m.features[m.right]) for m in moments if not m.imitated]
    pictures = np.stack([features.mean(0, np.float32) for _, features in pairs])
    vectors = np.stack([sentence.vector for sentence, _ in pairs])
    return torch.from_numpy(vectors), torch.from_numpy(pictures)
