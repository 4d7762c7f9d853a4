"""Summarise a stored video."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import SHOWS_FIT
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.fit import Probe, clip_fits
from gtpsearch.gtp.errors import GoneError
from gtpsearch.gtp.head.selection import pickable_clips
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.gtp.summary.concepts import SHOWS, Scenario, relevances, scenario_of
from gtpsearch.gtp.summary.picks import summary_clips
from gtpsearch.gtp.summary.request import Length
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.result import Clip, strip
from gtpsearch.query.shots.spans import (
    NO_VIEW,
    Piece,
    pieces_of,
    spans_of,
    views_in,
    whole,
    without_slivers,
)
from gtpsearch.query.views import Views


@dataclass(frozen=True)
class Concept:
    """One thing that a summary was asked to show, and where the video shows it."""

    name: str
    """The concept as it was written in the query, such as "dog"."""
    found: bool
    """Whether the video shows it anywhere."""
    relevance: tuple[float, ...]
    """How well each part of the video shows it, from 0 to 1. Up to 200 values cover the video in
    equal steps. All are 0 if it was not found.
    """


@dataclass(frozen=True)
class Chapter:
    """One unbroken piece of a summary, in which the same concepts are shown."""

    at: float
    """Where it starts in the summary, in seconds."""
    start: float
    """Where it starts in the original video, in seconds."""
    end: float
    """Where it ends in the original video, in seconds."""
    concepts: tuple[str, ...]
    """The names of the concepts that it shows. There may be none."""


@dataclass(frozen=True)
class Summary:
    """The parts of a long video that `Searcher.summarize` chose."""

    id: str
    """The video's id. It is a hash of the file's content, so it survives a move or a rename."""
    path: Location
    """The video's file: a `pathlib.Path`, or a `upath.UPath` for an address such as `s3://`."""
    duration: float
    """The length of the whole video, in seconds."""
    clips: tuple[Clip, ...]
    """The clips of 2 s that were chosen, in time order. Each one's `score` is its relevance to the
    concept that it shows best.
    """
    chapters: tuple[Chapter, ...]
    """The summary's pieces, in the order in which they play."""
    concepts: tuple[Concept, ...]
    """Each concept of the query. A sentence counts as one concept."""
    scenario: Scenario
    """How the concepts appear in the video: "together" if some clip shows them all, "apart" if all
    appear but never at once, "some" if only some appear, and "none" if none does or there was no
    query.
    """
    spans: tuple[Clip, ...] = ()
    """The ranges that the summary plays: each clip, trimmed to the shot that it was chosen for."""


def summarize(
    store: Store, video: Video, concepts: Mapping[str, Embedding], length: Length
) -> Summary:
    views, duration = Views.read(store, video), video.duration_seconds
    if (path := store.path_of(video)) is None:
        raise GoneError
    probes = list(map(Probe.of, concepts.values()))
    stored, rows = views.standing_in(_merits(views, probes))
    pickable = pickable_clips(stored.contrasts, duration)
    relevance = relevances(stored.features, probes, pickable)
    count = length.clips(duration, video.clip_count)
    picks = summary_clips(stored.features, pickable, relevance, count)
    shown = relevance >= SHOWS
    scores = {clip: float(relevance[:, clip].max(initial=0)) for clip in picks}
    pieces = _pieces(views, rows, scores)
    return Summary(
        video.id,
        path,
        duration,
        tuple(Clip(*clip_span(c, duration), scores[c]) for c in picks),
        tuple(_chapters(views, pieces, dict(zip(concepts, shown, strict=True)))),
        tuple(
            Concept(name, bool(row.max() >= SHOWS), strip(row))
            for name, row in zip(concepts, relevance, strict=True)
        ),
        scenario_of(shown),
        spans_of(pieces),
    )


def _merits(views: Views, probes: Sequence[Probe]) -> Floats:
    """By row. A short shot stands in for its clip only where it shows a concept, and better."""
    merits = np.zeros(views.video.clip_count + len(views.shots.features), np.float32)
    rivals = np.flatnonzero(np.isin(views.clip, views.clip[views.row >= views.video.clip_count]))
    if len(rivals) and probes:
        fits = clip_fits(probes, views.features(rivals)).max(0)
        merits[views.row[rivals]] = (fits - SHOWS_FIT).clip(0)
    return merits


def _pieces(views: Views, rows: NDArray[np.intp], scores: Mapping[int, float]) -> list[Piece]:
    """The views that the clips were picked for, or for want of those, the clips' longest."""
    kept: dict[int, float] = {}
    for clip, score in scores.items():
        own = pieces_of(views, [clip], dict.fromkeys(views_in(views, [clip]), score))
        if own:
            best = max(own, key=lambda p: (views.row[p.view] == rows[clip], p.end - p.start))
            kept.setdefault(best.view, score)
    return without_slivers(pieces_of(views, scores, kept)) or whole(views, scores)


def _chapters(
    views: Views, pieces: Sequence[Piece], shown: dict[str, NDArray[np.bool_]]
) -> Iterator[Chapter]:
    """One for each run of pieces that touch and show the same concepts."""

    def concepts_in(piece: Piece) -> tuple[str, ...]:
        clip = piece.clip if piece.view == NO_VIEW else views.clip[piece.view]
        return tuple(name for name in shown if shown[name][clip])

    at = 0.0
    for names, run in itertools.groupby(pieces, concepts_in):
        for span in spans_of(run):
            yield Chapter(round(at, 3), span.start, span.end, names)
            at += span.end - span.start
