"""Draw training batches from captioned scenes and timed sentences."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.runtimes.on_numpy import widened
from gtpsearch.gtp.timeline import WINDOW_CLIPS
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.reels import ReelMaker, Style

_STYLE_SHARES = {Style.MIXED: 0.4, Style.ALIKE: 0.1, Style.ONE_SOURCE: 0.28, Style.ONE_PLACE: 0.22}
_SHORT_SHARE = 0.08
_WORDLESS_SHARE = 0.04


class Sampler:
    def __init__(self, scenes: Sequence[Scene], moments: Sequence[Moment]) -> None:
        if not self.can_use(scenes, moments):
            raise InputError("Training needs a timed sentence, or two captioned videos to join.")
        self._reels = ReelMaker(scenes) if len(scenes) >= 2 else None
        self._moments = moments
        self._count = len(moments) + (len(scenes) if self._reels else 0)

    @staticmethod
    def can_use(scenes: Sequence[Scene], moments: Sequence[Moment]) -> bool:
        return len(scenes) >= 2 or bool(moments)

    def batch(self, size: int, random: np.random.Generator) -> list[Moment]:
        clips = int(random.integers(16, WINDOW_CLIPS + 1))  # One length wastes little on padding.
        numbers = random.integers(self._count, size=size).tolist()
        moments = (self._moment(number, clips, random) for number in numbers)
        return [_wordless(m, random) if random.random() < _WORDLESS_SHARE else m for m in moments]

    def _moment(self, number: int, clips: int, random: np.random.Generator) -> Moment:
        if self._reels is None or number < len(self._moments):
            return _window(self._moments[number], random)
        if random.random() < _SHORT_SHARE:  # Many results are short, and show one scene only.
            clips = int(random.integers(2, 16))
        style = list(_STYLE_SHARES)[random.choice(len(Style), p=list(_STYLE_SHARES.values()))]
        return self._reels.reel(number - len(self._moments), style, clips, random)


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
    if moment.thumbnails:  # They were chosen for the sentence.
        return moment
    features = widened(moment.features)
    if random.random() < 0.5:
        picture = features[random.choice(np.flatnonzero(moment.right))]
        return replace(moment, sentence=Embedding.wordless(picture))
    return replace(moment, sentence=Embedding.wordless(features.mean(0)), right=moment.pickable)
