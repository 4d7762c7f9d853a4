"""Which videos of each segment count: those whose features are still the store's."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gtpsearch.indexer.vectors.faiss.segment import Mask, Numbers, Segment


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a segment's videos."""

    segment: Segment
    kept: Mask

    @cached_property
    def size(self) -> int:
        """In codes."""
        return int(self.segment.videos["codes"] @ self.kept.astype(np.int64))

    @cached_property
    def bitmap(self) -> NDArray[np.uint8]:
        return self.segment.bitmap(self.kept)

    def among(self, allowed: Mask) -> "Part":
        """`allowed` is by video number, and its last entry stands for all later numbers."""
        own = allowed.take(self.segment.videos["number"], mode="clip")
        return Part(self.segment, self.kept & own)


def current_parts(segments: Iterable[Segment], saved_us: Numbers) -> tuple[list[Part], Numbers]:
    """Each video in one part only, and the numbers of those that no segment holds.

    Every process chooses the same segment for a video, so any may delete those that hold none.
    """
    missing, parts = saved_us >= 0, []
    for segment in sorted(segments, key=lambda one: (one.generation, one.name), reverse=True):
        numbers = segment.videos["number"]
        is_current = saved_us.take(numbers, mode="clip") == segment.videos["saved_us"]
        part = Part(segment, is_current).among(missing)
        if part.kept.any():
            missing[numbers[part.kept]] = False
            parts.append(part)
    return parts, np.flatnonzero(missing)
