"""Find the videos with the nearest clips: first by their codes, then by their exact features."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Floats, across_cores
from gtpsearch.indexer.store.clips import read_cosines
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors.base import Match
from gtpsearch.indexer.vectors.faiss.codes import load_coder
from gtpsearch.indexer.vectors.faiss.parts import Part
from gtpsearch.indexer.vectors.faiss.quantiser import Quantiser
from gtpsearch.indexer.vectors.faiss.segment import Hits, Mask, Numbers

CLUSTERS_SCANNED = 700
"""So many of a quantiser that was trained for the present size, and as many codes of any other."""

# Codes err by about a tenth of the spread of a query's cosines. So clips that come this close to
# their video's best are checked too, and so are twice as many videos as were asked for.
_CLOSE_SHARE = 0.2
_CLIPS_CHECKED = 8
_SPARE_VIDEOS = 10
_HITS_PER_VIDEO = 16
_FEW_CODES = 50_000


def checked_hits(
    store: Store, parts: Sequence[Part], vector: Floats, count: int, allowed: Mask
) -> Hits:
    """With exact cosines, for at least `count` videos if as many are `allowed`."""
    coder, wanted = load_coder(), 2 * count + _SPARE_VIDEOS
    hits = coded_hits(parts, vector, wanted, allowed)
    firsts, ranks = _places_in_video(hits.videos)
    close = _CLOSE_SHARE * np.linalg.norm(vector @ coder.for_queries * coder.spreads)
    is_close = (hits.scores >= hits.scores[firsts] - close) & (ranks < _CLIPS_CHECKED)
    _, videos, clips = hits.only(is_close & np.isin(firsts, np.flatnonzero(ranks == 0)[:wanted]))
    hits = Hits(read_cosines(store, videos, clips, vector), videos, clips)
    return hits.only(np.isfinite(hits.scores))


def best_matches(hits: Hits, count: int) -> list[Match]:
    hits = hits.only(np.lexsort((hits.clips, hits.videos, -hits.scores)))
    scores, videos, clips = hits.only(np.flatnonzero(_places_in_video(hits.videos)[1] == 0)[:count])
    return list(map(Match, videos.tolist(), clips.tolist(), scores.tolist()))


def coded_hits(parts: Sequence[Part], vector: Floats, count: int, allowed: Mask) -> Hits:
    """Best first. Long videos can fill a scan's list, so it asks again without those found."""
    query = vector @ load_coder().for_queries
    reach = CLUSTERS_SCANNED * math.sqrt(sum(part.size for part in parts))
    most, left, found = _HITS_PER_VIDEO * count, allowed.copy(), list[Hits]()
    if not allowed.all():
        parts = [part.among(allowed) for part in parts]
    while count > 0 and (parts := [part for part in parts if part.size]):
        size = sum(part.size for part in parts)
        most = size + 1 if size <= _FEW_CODES else most
        # The fewer codes a filter keeps, the more clusters are scanned.
        scans = _scans(parts, query, most, reach / size)
        # A list that is full has left out clips, and none of those is better than its last.
        floors = [hits.scores[-1] for hits in scans if len(hits.scores) == most]
        hits = Hits.joined(scans)
        found.append(hits.only(hits.scores >= max(floors, default=-np.inf)))
        videos = np.unique(found[-1].videos)
        if (count := count - len(videos)) > 0:
            most, reach = (4 * most, reach) if floors else (most, 4 * reach)
            left[videos] = False
            parts = [part.among(left) for part in parts] if floors or reach < 4 * size else []
    hits = Hits.joined(found)
    return hits.only(np.argsort(-hits.scores, kind="stable"))


def _scans(parts: Sequence[Part], query: Floats, most: int, share: float) -> list[Hits]:
    @cache
    def nearest(quantiser: Quantiser) -> NDArray[np.intp]:
        return quantiser.nearest(query, min(share, 1))

    def scan(part: Part) -> Hits:
        if (quantiser := part.segment.quantiser) is None:
            clusters = np.zeros(1, np.intp)
        elif share >= 1 and part.size <= _FEW_CODES:
            clusters = part.segment.clusters_with(part.kept)
        else:
            clusters = nearest(quantiser)
        return part.segment.scan(query, clusters, part.bitmap, min(most, part.size + 1))

    return across_cores(scan, parts)  # FAISS gives one query one thread.


def _places_in_video(videos: Numbers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each hit, where the first of its video is, and how many of that video come before it."""
    order = np.argsort(videos, kind="stable")
    starts, back = np.searchsorted(videos[order], videos[order]), np.argsort(order)
    return order[starts][back], (np.arange(len(order)) - starts)[back]
