"""Summarise a stored video."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.errors import GoneError
from gtpsearch.gtp.head.selection import pickable_clips
from gtpsearch.gtp.summary.concepts import SHOWS, Scenario, relevances, scenario_of
from gtpsearch.gtp.summary.picks import summary_clips
from gtpsearch.gtp.summary.request import Length
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.result import Clip, strip


@dataclass(frozen=True)
class Concept:
    """`relevance` runs over the whole video in equal steps, from 0 to 1."""

    name: str
    found: bool
    relevance: tuple[float, ...]


@dataclass(frozen=True)
class Chapter:
    """From `start` to `end` of the video, which the summary shows from `at` on."""

    at: float
    start: float
    end: float
    concepts: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    """A clip's `score` is its relevance to the concept that it fits best.

    `scenario` tells whether the concepts appear "together", "apart", only "some", or "none".
    """

    id: str
    path: Location
    duration: float
    clips: tuple[Clip, ...]
    chapters: tuple[Chapter, ...]
    concepts: tuple[Concept, ...]
    scenario: Scenario


def summarize(
    store: Store, video: Video, concepts: dict[str, NDArray[np.float32]], length: Length
) -> Summary:
    stored, duration = read_clips(store, video), video.duration_seconds
    if (path := store.path_of(video)) is None:
        raise GoneError
    pickable = pickable_clips(stored.contrasts, duration)
    vectors = np.array(list(concepts.values()), np.float32).reshape(-1, stored.features.shape[1])
    relevance = relevances(stored.features, vectors, pickable)
    count = length.clips(duration, video.clip_count)
    picks = summary_clips(stored.features, pickable, relevance, count)
    shown = relevance >= SHOWS
    return Summary(
        video.id,
        path,
        duration,
        tuple(Clip(*clip_span(c, duration), float(relevance[:, c].max(initial=0))) for c in picks),
        tuple(_chapters(picks, duration, dict(zip(concepts, shown, strict=True)))),
        tuple(
            Concept(name, bool(row.max() >= SHOWS), strip(row))
            for name, row in zip(concepts, relevance, strict=True)
        ),
        scenario_of(shown),
    )


def _chapters(
    picks: Sequence[int], duration: float, shown: dict[str, NDArray[np.bool_]]
) -> Iterator[Chapter]:
    """One for each run of clips that touch and show the same concepts."""

    def run_of(place: int) -> tuple[int, tuple[str, ...]]:
        return picks[place] - place, tuple(name for name in shown if shown[name][picks[place]])

    for (_, names), run in itertools.groupby(range(len(picks)), run_of):
        places = list(run)
        start, end = clip_span(picks[places[0]], duration), clip_span(picks[places[-1]], duration)
        yield Chapter(clip_span(places[0], duration)[0], start[0], end[1], names)
