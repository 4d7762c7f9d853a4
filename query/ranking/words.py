"""Evidence from words: a subtitle, a piece of speech, a title or a name has the sentence's."""

import math
from collections.abc import Iterator

from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.words.search import all_lines, find_lines
from gtpsearch.indexer.store.words.sentence import LineMatch
from gtpsearch.query.ranking.evidence import Evidence, Gathered, fuse, logistic
from gtpsearch.query.ranking.inquiry import Inquiry

_MOST_TERMS_COUNTED = 5
_QUOTE_TERMS = 3
_BEST_LOOKING = 50
_UNSAID_QUOTE = Evidence("words", "penalty", 30)  # More than any picture can make up for.


def find(inquiry: Inquiry, found: Gathered) -> dict[Video, Evidence]:
    matches = inquiry.lines.best
    # A video that is asked for by name is judged alone, whatever others are asked for with it.
    is_named = inquiry.request.videos is not None
    rivals = 1 if is_named else max(1, len(matches))
    if not inquiry.lines.is_whole:  # The best result both shows and says it, and must not be lost.
        likely = [entry.video.number for entry in fuse(found)[:_BEST_LOOKING]]
        matches = matches | find_lines(inquiry.store, inquiry.sentence, likely).best
    videos = inquiry.store.videos(list(matches)) if matches else {}
    doubted = found if inquiry.sentence.quotes and not is_named else {}
    unsaid = {v: _UNSAID_QUOTE for v in doubted if not any(one.people for one in doubted[v])}
    return unsaid | {video: _proof(video, matches[n], rivals) for n, video in videos.items()}


def is_quote(inquiry: Inquiry) -> bool:
    """Whether some video says an unquoted sentence word for word, and it is too long for chance."""
    return not inquiry.sentence.quotes and any(
        match.phrase and match.wanted >= _QUOTE_TERMS and match.line.start is not None
        for match in inquiry.lines.best.values()
    )


def said_in(inquiry: Inquiry, video: Video) -> Iterator[tuple[float, float, float]]:
    """The start, end and score of every match that has a time."""
    for match in all_lines(inquiry.store, inquiry.sentence, video.number):
        if match.line.start is not None and match.line.end is not None:
            yield match.line.start, match.line.end, logistic(_logit(match, 1))


def _proof(video: Video, match: LineMatch, rivals: int) -> Evidence:
    clips, has_all = _clips_of(match.line, video), match.found == match.wanted
    return Evidence("words", "proof", _logit(match, rivals), clips, match.line, enough=has_all)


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
