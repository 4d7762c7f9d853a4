"""Gather each kind of evidence for a request, and give the page of videos that it asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gtpsearch.gtp.backbone.calibration import SURE_SCORE
from gtpsearch.indexer.store.browsing import newest
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking import corrections, exclusions, frames, pictures, words
from gtpsearch.query.ranking.evidence import CUTOFF_SCORE, Evidence, Gathered, Ranked, fuse
from gtpsearch.query.ranking.inquiry import Inquiry
from gtpsearch.query.request import MAX_RESULTS

Find = Callable[[Inquiry, Gathered], Mapping[Video, Evidence]]
"""It is given what the kinds before it have found, and may add videos of its own."""

KINDS: tuple[Find, ...] = (
    pictures.find,
    corrections.find,
    words.find,
    exclusions.find,
    frames.find,
)

_FIRST_CANDIDATES = 300
_FIRST_RESULTS = 24


def page_of(inquiry: Inquiry) -> list[Ranked]:
    request = inquiry.request
    if request.videos is not None:
        return _fused(inquiry, MAX_RESULTS)
    if request.is_listing:
        listed = newest(inquiry.store, request.filters, request.offset, request.k - request.offset)
        return [Ranked(video, 1.0, ()) for video in listed]
    liked = request.like and request.like.id
    ranked = _ranked(inquiry, request.k + (liked is not None))
    others = [entry for entry in ranked if entry.video.id != liked][request.offset : request.k]
    if request.all:
        return others
    # Whoever quotes a video is not looking for footage that vaguely resembles the words.
    least = SURE_SCORE if words.is_quote(inquiry) else CUTOFF_SCORE
    return [entry for entry in others if entry.score >= least]


def _ranked(inquiry: Inquiry, count: int) -> list[Ranked]:
    """At least the best `count`, if there are as many. A short list is the start of a long one.

    The first results come from fewer candidates, which is quicker and nearly always the same. If a
    later candidate does beat one of them, it follows them, its score held down to theirs.
    """
    if inquiry.is_exact:
        return _fused(inquiry, MAX_RESULTS)
    first = _fused(inquiry, _FIRST_CANDIDATES)[:_FIRST_RESULTS]
    if count <= len(first) or len(first) < _FIRST_RESULTS:
        return first
    shown = {entry.video for entry in first}
    kinds = [kind for kind in KINDS if kind is not frames.find]  # It only reorders the first.
    rest = (entry for entry in _fused(inquiry, MAX_RESULTS, kinds) if entry.video not in shown)
    return [*first, *(replace(e, score=min(e.score, first[-1].score)) for e in rest)]


def _fused(inquiry: Inquiry, depth: int, kinds: Sequence[Find] | None = None) -> list[Ranked]:
    inquiry.depth = depth
    found: dict[Video, list[Evidence]] = {video: [] for video in inquiry.request.videos or ()}
    for find in kinds or KINDS:
        for video, evidence in find(inquiry, found).items():
            found.setdefault(video, []).append(evidence)
    return fuse(found)
