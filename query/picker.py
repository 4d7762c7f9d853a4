"""The head at query time: from ranked videos to the clips of their thumbnails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.bank import clip_margins
from gtpsearch.gtp.backbone.calibration import PICTURE_SHARE, RELEVANCE_SCALE, SHOWS_MARGIN
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.errors import GoneError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head.file import head_path
from gtpsearch.gtp.head.runner import Excerpt
from gtpsearch.gtp.head.selection import Pick, excerpt, open_head, pickable_clips, select
from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Floats, unit, widened
from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS, clip_span
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.ranking.evidence import Ranked, totals_of
from gtpsearch.query.result import Clip, Explanation, Table, strip


@dataclass(frozen=True)
class Picked:
    clips: tuple[Clip, ...]
    relevance: tuple[float, ...]
    excerpt: Excerpt


class Picker:
    """For one thread at a time. Unless it is given a `head`, it follows the store's."""

    def __init__(self, store: Store, head: StrPath | None, device: str) -> None:
        self._store, self._device = store, device
        self._given = None if head is None else head_path(head)
        self._path: Path | None = None
        self._follow()

    def pick(self, pairs: Iterable[tuple[Ranked, RequestEmbedding]]) -> list[Picked | None]:
        """All in one batch. None for a video that has just been pruned."""
        self._follow()
        asked = [(entry, wanted, self._excerpt(entry.video, wanted)) for entry, wanted in pairs]
        thumbnails = iter(select(self.head, [e for *_, e in asked if e]))
        return [
            _picked(entry, wanted, e, next(thumbnails)) if e else None for entry, wanted, e in asked
        ]

    def explain(self, picked: Picked, words: Sequence[str]) -> Explanation:
        (trace,), clips = self.head.run([picked.excerpt]), picked.excerpt.clips
        places = trace.places.tolist()
        steps = places.index(len(clips)) + 1 if len(clips) in places else MAX_PICKS

        def table(rows: Floats) -> Table:
            return tuple(map(tuple, rows.astype(float).round(5).tolist()))

        return Explanation(
            starts=tuple(float(CLIP_SECONDS * clip) for clip in clips),
            words=tuple(words),
            attention=table(trace.attention.T[: len(words)]),
            graph=table(trace.graph),
            pointer=table(trace.pointer[:steps]),
        )

    def _follow(self) -> None:
        if (path := self._given or self._store.head_path()) != self._path:
            self.head = open_head(path, self._device, usable_cores())
            self._path, self._head_id = path, fingerprint(path)

    def _excerpt(self, video: Video, wanted: RequestEmbedding) -> Excerpt | None:
        try:
            clips = read_clips(self._store, video)
        except GoneError:
            return None
        encodings = clips.encodings
        if clips.head != self._head_id:
            encodings = self.head.encode_video(clips.features)
        pickable = pickable_clips(clips.contrasts, video.duration_seconds)
        if wanted.unwanted:
            pickable = _without_unwanted(pickable, clips.features, wanted.unwanted)
        sentence = self._sentence(wanted)
        if sentence is None:  # Then what is most typical of the video.
            sentence = Embedding.wordless(widened(clips.features[pickable]).mean(0))
        return excerpt(sentence, clips.features, encodings, pickable)

    def _sentence(self, wanted: RequestEmbedding) -> Embedding | None:
        if wanted.picture is None:
            return wanted.sentence
        if wanted.sentence is None:
            return Embedding.wordless(wanted.picture)
        look = unit(wanted.picture - self.head.picture_mean)
        return Embedding(wanted.sentence.vector + PICTURE_SHARE * look, wanted.sentence.words)


def _picked(entry: Ranked, wanted: RequestEmbedding, e: Excerpt, picks: list[Pick]) -> Picked:
    if wanted.picture is not None and wanted.sentence is None:
        picks = _with_nearest(picks, e)
    seconds = entry.video.duration_seconds
    clips = (Clip(*clip_span(p.clip, seconds), p.chance) for p in _covering(entry, picks))
    return Picked(tuple(clips), strip(np.exp((e.cosines - e.cosines.max()) / RELEVANCE_SCALE)), e)


def _covering(entry: Ranked, picks: list[Pick]) -> list[Pick]:
    """The clips that evidence points to. Unless it outweighs the pictures, picks fill up."""
    pointed = [clip for evidence in entry.evidence for clip in evidence.clips][:MAX_PICKS]
    chances = dict.fromkeys(pointed, 1.0)
    totals = totals_of(entry.evidence)
    if not (pointed and totals["proof"] > max(0, totals["hint"])):
        for pick in sorted(picks, key=lambda pick: -pick.chance):
            if len(chances) < MAX_PICKS:
                chances.setdefault(pick.clip, pick.chance)
    return [Pick(*pair) for pair in sorted(chances.items())]


def _with_nearest(picks: list[Pick], e: Excerpt) -> list[Pick]:
    """An example may be a frame of this very video, and then its own clip must be there."""
    candidates = e.clips[e.pickable]
    nearest = int(candidates[e.cosines[candidates].argmax()])
    if any(pick.clip == nearest for pick in picks):
        return picks
    best = sorted(picks, key=lambda pick: -pick.chance)[: MAX_PICKS - 1]
    return sorted([*best, Pick(nearest, best[0].chance)], key=lambda pick: pick.clip)


def _without_unwanted(
    pickable: NDArray[np.bool_], features: NDArray[np.float16], unwanted: Sequence[Floats]
) -> NDArray[np.bool_]:
    """If every clip shows an unwanted thing, the half that show it least are left."""
    shown = clip_margins(features, np.stack(unwanted)).max(0)
    clean = pickable & (shown < SHOWS_MARGIN)
    return clean if clean.any() else pickable & (shown <= np.median(shown[pickable]))
