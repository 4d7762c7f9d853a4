"""Train the shipped head: python -m benchmarks.fitting.head DATA MATERIAL OUT"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.fitting.adapter import CAPTIONS
from benchmarks.fitting.material import Captioned, features_of, flickr_photos, msrvtt_clips
from benchmarks.fitting.timelines import Imitator, imitated_moments
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.runtimes.on_numpy import unit, widened
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.trainer import train

STEPS = 500

_SCENE_CLIPS = (4, 11)
_SAME_SHOT = (0.8, 0.98)
_MOTION = 0.6


def scenes_of(clips: Sequence[Captioned]) -> list[Scene]:
    """A clip's few frames are each held for a while, and vary as frames of one shot do."""
    random, frames = np.random.default_rng(0), [widened(features_of(c.frames)) for c in clips]
    changes = np.stack([a - b for a, b, *_ in frames if _SAME_SHOT[0] < a @ b < _SAME_SHOT[1]])
    sentences = embed_cached(text for clip in clips for text in clip.captions[:CAPTIONS])
    scenes = []
    for clip, own in zip(clips, frames, strict=True):
        shown = np.sort(random.integers(len(own), size=random.integers(*_SCENE_CLIPS)))
        features = unit(
            own[shown] + _MOTION * changes[random.integers(len(changes), size=len(shown))]
        )
        captions = [sentences[text] for text in clip.captions[:CAPTIONS]]
        scenes.append(Scene(captions, features.astype(np.float16), shown >= 0, clip.source))
    return scenes


def examples(data: Path, material: Path) -> tuple[list[Scene], list[Moment]]:
    clips = msrvtt_clips(data, material)
    return scenes_of(clips), imitated_moments(material, Imitator([clips, flickr_photos(material)]))


def main(data: Path, material: Path, out: Path) -> None:
    train(*examples(data, material), out, start=None, steps=STEPS, seed=0)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
