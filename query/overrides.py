"""What overrules the head's picks: a line that matched, or the frame that an example is."""

import math
from collections.abc import Sequence

from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.query.ranking import Ranked
from gtpsearch.query.result import Clip, sure_clips


def covering(entry: Ranked, picks: tuple[Clip, ...]) -> tuple[Clip, ...]:
    """Those clips first. Unless it was mostly heard, the best picks fill the rest."""
    if not (numbers := entry.frame_clips or _said_in(entry)):
        return picks
    clips = {clip.start: clip for clip in sure_clips(numbers, entry.video.duration_seconds)}
    for pick in () if entry.mostly_heard else sorted(picks, key=lambda pick: -pick.score):
        if len(clips) < MAX_PICKS:
            clips.setdefault(pick.start, pick)
    return tuple(clips[start] for start in sorted(clips))


def _said_in(entry: Ranked) -> Sequence[int]:
    line, count = entry.line, entry.video.clip_count
    if line is None or line.start is None or line.end is None:
        return ()
    first = min(int(line.start // CLIP_SECONDS), count - 1)
    stop = min(math.ceil(line.end / CLIP_SECONDS), count, first + MAX_PICKS)
    return range(first, max(first + 1, stop))
