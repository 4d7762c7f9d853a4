"""Place the change between two frames of the proxy video on the source's own, finer timeline."""

from collections.abc import Sequence
from typing import NamedTuple

import av
import numpy as np

from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.media.framing import Framing
from gtpsearch.indexer.media.pixels import Pixels, Scaler
from gtpsearch.indexer.media.shots.sketches import SAMPLED_SIZE, differences, sketch_of

_ABRUPT_DIFFERENCE = 8
_ABRUPT_RATIO = 1.8
_MEMORY = 0.7  # Of the usual difference, from one frame to the next.


class SourceFrame(NamedTuple):
    """It is known to be on the screen from `start` to `end`."""

    frame: av.VideoFrame
    start: float
    end: float


class Change(NamedTuple):
    """Should a cut lead to this `sketch`, the old shot lasts to `end` and the new from `start`."""

    sketch: Floats
    end: float
    start: float


class Changes:
    """The frames that the proxy video leaves out are looked at only where a cut is likely."""

    def __init__(self, framing: Framing) -> None:
        self._shrink = Scaler(SAMPLED_SIZE, framing, quick=True)
        self._sketch: Floats | None = None
        self._usual = 0.0

    def to(self, preview: Pixels, frames: Sequence[SourceFrame]) -> Change:
        """`frames` run from that of the previous preview to that of this one."""
        before, usual, self._sketch = self._sketch, self._usual, sketch_of(preview)
        if before is not None and len(frames) > 2:
            difference = float(np.abs(self._sketch - before).mean())
            self._usual = max(difference, _MEMORY * usual)
            if difference > max(_ABRUPT_DIFFERENCE, _ABRUPT_RATIO * usual):
                between = (sketch_of(self._shrink(one.frame)) for one in frames[1:-1])
                steps = differences(np.stack([before, *between, self._sketch]))
                (large,) = np.nonzero(steps >= steps.max() / 2)  # Two, around a blended frame.
                frames = frames[large[0] : large[-1] + 2]
        return Change(self._sketch, frames[0].end, frames[-1].start)
