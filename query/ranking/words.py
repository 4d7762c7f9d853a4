"""Evidence from words: a subtitle, a piece of speech, a title or a name has the sentence's."""

import math
from collections.abc import Iterator

from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.line_search import LineMatch, all_lines
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered, logistic
from gtpsearch.query.ranking.inquiry import Inquiry

_MOST_TERMS_COUNTED = 5
_QUOTE_TERMS = 3


def find(inquiry: Inquiry, _: Gathered) -> dict[Video, Evidence]:
    # A video that is asked for by name is judged alone, whatever others are asked for with it.
    rivals = len(inquiry.lines) if inquiry.request.videos is None else 1
    return {
        video: Evidence(
            "words",
            "proof",
            _logit(match, rivals),
            _clips_of(match.line, video),
            match.line,
            enough=match.found == match.wanted,
        )
        for video, match in inquiry.lines.items()
    }


def is_quote(inquiry: Inquiry) -> bool:
    """Whether some video says the sentence word for word, and it is too long for chance."""
    return any(
        match.phrase and match.wanted >= _QUOTE_TERMS and match.line.start is not None
        for match in inquiry.lines.values()
    )


def said_in(inquiry: Inquiry, video: Video) -> Iterator[tuple[float, float, float]]:
    """The start, end and score of every match that has a time."""
    for match in all_lines(inquiry.store, inquiry.request.query, video.number):
        if match.line.start is not None and match.line.end is not None:
            yield match.line.start, match.line.end, logistic(_logit(match, 1))


def _logit(match: LineMatch, matching_videos: int) -> float:
    """Set by judgement, against a clear sight's 3 to 5.

    A whole phrase should beat what only looks like it. A word that many videos say should not.
    """
    terms = min(match.found, _MOST_TERMS_COUNTED) * (1.5 if match.phrase else 1)
    return (terms + 2 / matching_videos**0.5) * (match.found / match.wanted) ** 2


def _clips_of(line: Line, video: Video) -> tuple[int, ...]:
    if line.start is None or line.end is None:
        return ()
    first = min(int(line.start // CLIP_SECONDS), video.clip_count - 1)
    stop = min(math.ceil(line.end / CLIP_SECONDS), video.clip_count, first + MAX_PICKS)
    return tuple(range(first, max(first + 1, stop)))
