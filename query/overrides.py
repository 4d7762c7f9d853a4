"""What overrules the head's picks: a line that matched."""

import math

from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.query.ranking import Ranked
from gtpsearch.query.result import Clip, sure_clips


def covering(entry: Ranked, picks: tuple[Clip, ...]) -> tuple[Clip, ...]:
    """The clips in which the line is said. If the pictures matched better, picks fill the rest."""
    line, video = entry.line, entry.video
    if line is None or line.start is None or line.end is None:
        return picks
    first = min(int(line.start // CLIP_SECONDS), video.clip_count - 1)
    stop = min(math.ceil(line.end / CLIP_SECONDS), video.clip_count, first + MAX_PICKS)
    said = sure_clips(range(first, max(first + 1, stop)), video.duration_seconds)
    clips = {clip.start: clip for clip in said}
    for pick in () if entry.mostly_heard else sorted(picks, key=lambda pick: -pick.score):
        if len(clips) < MAX_PICKS:
            clips.setdefault(pick.start, pick)
    return tuple(clips[start] for start in sorted(clips))
