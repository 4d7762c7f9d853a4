"""Draw training batches from captioned scenes and timed sentences."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.examples import Moment, Scene
from gtpsearch.gtp.timeline import WINDOW_CLIPS
from gtpsearch.gtp.training.reels import ReelMaker, Style

_STYLE_SHARES = {Style.MIXED: 0.35, Style.ALIKE: 0.25, Style.ONE_PLACE: 0.4}
_SHORT_SHARE = 0.08
_WORDLESS_SHARE = 0.04


class Sampler:
    def __init__(self, scenes: Sequence[Scene], moments: Sequence[Moment]) -> None:
        if len(scenes) < 2 and not moments:
            raise InputError("Training needs a timed sentence, or two captioned videos to join.")
        self._reels = ReelMaker(scenes) if len(scenes) >= 2 else None
        self._moments = moments
        self._timed_share = len(moments) / (len(moments) + len(scenes))

    def batch(self, size: int, random: np.random.Generator) -> list[Moment]:
        # One length for the batch wastes little on padding.
        clips = int(random.integers(16, WINDOW_CLIPS + 1))
        moments = (self._moment(clips, random) for _ in range(size))
        return [_wordless(m, random) if random.random() < _WORDLESS_SHARE else m for m in moments]

    def _moment(self, clips: int, random: np.random.Generator) -> Moment:
        if self._reels is None or random.random() < self._timed_share:
            return _window(self._moments[int(random.integers(len(self._moments)))], random)
        if random.random() < _SHORT_SHARE:  # Many results are short, and show one scene only.
            clips = int(random.integers(2, 16))
        style = random.choice(len(_STYLE_SHARES), p=list(_STYLE_SHARES.values()))
        return self._reels.reel(list(_STYLE_SHARES)[style], clips, random)


def _window(moment: Moment, random: np.random.Generator) -> Moment:
    """A part that the head can read, with a right clip anywhere in it."""
    anchor = random.choice(np.flatnonzero(moment.right))
    first = max(0, min(anchor - random.integers(WINDOW_CLIPS), len(moment.right) - WINDOW_CLIPS))
    part = slice(first, first + WINDOW_CLIPS)
    pickable = moment.pickable[part] | moment.right[part]
    return replace(
        moment, features=moment.features[part], right=moment.right[part], pickable=pickable
    )


def _wordless(moment: Moment, random: np.random.Generator) -> Moment:
    """Ask with a right clip's picture, or with the mean of all, for which any clip will do."""
    features = torch.from_numpy(moment.features).float()
    if random.random() < 0.5:
        picture = features[random.choice(np.flatnonzero(moment.right))]
        return replace(moment, sentence=Sentence.wordless(picture))
    return replace(moment, sentence=Sentence.wordless(features.mean(0)), right=moment.pickable)
