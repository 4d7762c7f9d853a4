"""Join captioned scenes into reels that stand in for untrimmed video.

Random scenes in a row are too easy. In real footage the other clips look like the right ones,
shots recur, a cut need not end what the sentence describes, and people time a moment loosely.
"""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Floats, unit
from gtpsearch.gtp.training.examples import Moment, Scene

_LOOKALIKES = 40


class Style(Enum):
    MIXED = auto()
    """Unrelated scenes, as in a compilation."""
    ALIKE = auto()
    """The scenes that look most like the right one, such as those from the same source."""
    ONE_SOURCE = auto()
    """Look-alike scenes, drawn towards one another until they differ as parts of one video do."""
    ONE_PLACE = auto()
    """Look-alike scenes, each blended with a setting whose shots recur and cut elsewhere."""


class ReelMaker:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._scenes = scenes
        self._sources = np.unique([scene.source for scene in scenes], return_inverse=True)[1]
        means = np.stack([scene.features.mean(0, dtype=np.float32) for scene in scenes])
        self._looks = unit(means - means.mean(0))

    def reel(self, target: int, style: Style, clips: int, random: np.random.Generator) -> Moment:
        """At most `clips` clips, with one sentence of the scene numbered `target`."""
        scene = self._scenes[target]
        others = self._others(target, style, random)
        longest = (
            random.integers(2, 6) if style is Style.MIXED and random.random() < 0.25 else clips
        )
        parts = [self._part(target, random)[: min(longest, clips)]]
        if len(parts[0]) >= 4 and random.random() < 0.1:  # The scene comes back later.
            parts = np.split(parts[0], [random.integers(2, len(parts[0]) - 1)])
        rights = [True] * len(parts)
        room = clips - sum(map(len, parts))
        while room > 0:
            parts.append(self._part(others[len(parts) % len(others)], random)[: min(longest, room)])
            rights.append(False)
            room -= len(parts[-1])
        if style is Style.ONE_SOURCE:
            parts = _drawn_together(parts, random.uniform(0.3, 0.8))
        order = random.permutation(len(parts))
        features = np.concatenate([parts[n] for n in order])
        right = np.concatenate([np.full(len(parts[n]), rights[n]) for n in order])
        if style is Style.ONE_PLACE:
            share = random.uniform(0.3, 0.8)
            features = unit(share * features + (1 - share) * self._setting(others, clips, random))
        if style in (Style.ONE_SOURCE, Style.ONE_PLACE) and random.random() < 0.5:
            right = _loosened(right, random)
        sentence = scene.sentences[int(random.integers(len(scene.sentences)))]
        return Moment(
            sentence, features.astype(np.float16), right, np.ones_like(right), scene.source
        )

    def _others(self, target: int, style: Style, random: np.random.Generator) -> NDArray[np.intp]:
        if style is Style.MIXED:
            likeness = random.random(len(self._scenes))
        else:
            likeness = self._looks @ self._looks[target] + (self._sources == self._sources[target])
        likeness[target] = -np.inf
        count = min(len(self._scenes) - 1, random.integers(_LOOKALIKES // 4, _LOOKALIKES))
        return random.permutation(np.argsort(-likeness)[:count])

    def _part(self, number: int, random: np.random.Generator) -> Floats:
        """A scene whole, cut short, slowed down or frozen."""
        features = self._scenes[number].features
        clips = np.arange(len(features))
        kind = random.random()
        if kind < 0.3:
            length = random.integers(1, len(clips) + 1)
            clips = clips[random.integers(len(clips) - length + 1) :][:length]
        elif kind < 0.4:
            clips = np.concatenate(
                [clips, random.choice(clips, random.integers(1, 2 * len(clips)))]
            )
        elif kind < 0.45:
            clips = np.full(random.integers(2, 9), random.choice(clips))
        return features[clips].astype(np.float32)

    def _setting(self, others: NDArray[np.intp], clips: int, random: np.random.Generator) -> Floats:
        places = random.choice(others, random.integers(2, 9))
        parts: list[Floats] = []
        while sum(map(len, parts)) < clips:
            parts.append(self._part(random.choice(places), random))
        return np.concatenate(parts)[:clips]


def _drawn_together(parts: Sequence[Floats], share: float) -> list[Floats]:
    """Keep all the variation within each part, and only `share` of that between them."""
    means = np.stack([part.mean(0) for part in parts])
    common = means.mean(0)
    rest = np.square(means).sum(1).mean() - share**2 * np.square(means - common).sum(1).mean()
    setting = common * np.sqrt(rest) / np.linalg.norm(common)
    return [unit(p - m + share * (m - common) + setting) for p, m in zip(parts, means, strict=True)]


def _loosened(right: NDArray[np.bool_], random: np.random.Generator) -> NDArray[np.bool_]:
    """Move both ends of the right clips, more often outwards."""
    first, last = np.flatnonzero(right)[[0, -1]]
    if not right[first : last + 1].all():
        return right
    before, after = np.rint(random.normal(0.5, 2, 2))
    places = np.arange(len(right))
    moved = (places >= first - before) & (places <= last + after)
    return moved if (moved & right).any() else right
