"""What every method of the comparison is trained and scored on."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gtpsearch.gtp.training.evaluation import plain_reels
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.labels.files import read_labels
from gtpsearch.gtp.training.reels import ReelMaker, Style
from gtpsearch.query.evaluation.labelled import load_labelled

Pick = Callable[[Sequence[Moment]], list[list[int]]]
"""A trained method: it gives one to five clips for each moment, and never reads `right`."""
Method = Callable[[Sequence[Scene], int], Pick]
"""Trains on these scenes, with this seed."""

_VALIDATION_REELS_PER_STYLE = 200


@dataclass(frozen=True)
class Data:
    """`validation` is made of a fifth of the training sources, which `training` lacks."""

    training: list[Scene]
    validation: list[Moment]
    untrimmed: list[Moment]
    reels: list[Moment]


def read_data(folder: Path) -> Data:
    files = [folder / "msrvtt/captions.jsonl", folder / "activitynet/moments.jsonl"]
    captioned, timed = read_labels(files, 4).values()
    train, val = (
        load_labelled([label for label in captioned if label.split == split], None).scenes
        for split in ("train", "val")
    )
    held_out = [scene for scene in train if _is_held_out(scene)]
    maker, random = ReelMaker(held_out), np.random.default_rng(1)
    validation = [
        maker.reel(int(random.integers(len(held_out))), style, int(clips), random)
        for style in Style
        for clips in random.integers(60, 120, _VALIDATION_REELS_PER_STYLE)
    ]
    training = [scene for scene in train if not _is_held_out(scene)]
    return Data(training, validation, load_labelled(timed, None).moments, plain_reels(val))


def _is_held_out(scene: Scene) -> bool:
    return zlib.crc32(scene.source.encode()) % 5 == 0
