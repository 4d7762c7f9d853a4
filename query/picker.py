"""The head at query time: from ranked videos to their thumbnails and moments."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import PICTURE_SHARE, RELEVANCE_SCALE
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.errors import GoneError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head.file import head_path
from gtpsearch.gtp.head.runner import Excerpt
from gtpsearch.gtp.head.selection import Pick, excerpt, open_head, pickable_clips, select
from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Floats, unit
from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.ranking.evidence import Ranked
from gtpsearch.query.ranking.inquiry import Inquiry
from gtpsearch.query.ranking.words import said_in
from gtpsearch.query.reasons import why
from gtpsearch.query.result import Clip, Explanation, Table, clip_numbers, strip
from gtpsearch.query.shots.choice import choice_of, with_best
from gtpsearch.query.shots.judge import Judge
from gtpsearch.query.shots.moments import moments_of
from gtpsearch.query.shots.trimming import Trimmed, trim
from gtpsearch.query.views import Views

_CLIPS_PER_BATCH = 50_000  # A batch holds all features of its videos.


@dataclass(frozen=True)
class Picked:
    thumbnail: Trimmed
    moments: tuple[Clip, ...] | None
    relevance: tuple[float, ...]
    excerpt: Excerpt
    picked_by: tuple[str, ...]
    why: str


@dataclass(frozen=True)
class _Read:
    entry: Ranked
    inquiry: Inquiry
    views: Views
    judge: Judge
    excerpt: Excerpt


class Picker:
    """For one thread at a time. Unless it is given a `head`, it follows the store's."""

    def __init__(self, store: Store, head: StrPath | None, device: str) -> None:
        self._store, self._device = store, device
        self._given = None if head is None else head_path(head)
        self._path: Path | None = None
        self._follow()

    def pick(self, pages: Iterable[tuple[Inquiry, Sequence[Ranked]]]) -> Iterator[Picked | None]:
        """For each entry, in as few batches as memory allows. None if it has just been pruned."""
        self._follow()
        batch: list[_Read | None] = []
        clips = 0
        for inquiry, page in pages:
            for entry in page:
                batch.append(self._read(entry, inquiry))
                if (clips := clips + entry.video.clip_count) >= _CLIPS_PER_BATCH:
                    yield from self._run(batch)
                    batch, clips = [], 0
        yield from self._run(batch)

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

    def _run(self, batch: Sequence[_Read | None]) -> list[Picked | None]:
        picks = iter(select(self.head, [read.excerpt for read in batch if read]))
        return [_picked(read, next(picks)) if read else None for read in batch]

    def _read(self, entry: Ranked, inquiry: Inquiry) -> _Read | None:
        """A short shot that fits better than its clip stands in for it, under the same encoding."""
        try:
            views = Views.read(self._store, entry.video)
        except GoneError:
            return None
        encodings, wanted = views.stored.encodings, inquiry.embedding
        if views.stored.head != self._head_id:
            encodings = self.head.encode_video(views.stored.features)
        judge = Judge(views, wanted, self.head.backgrounds(encodings))
        clips, rows = views.standing_in(judge.cosines)
        pickable = pickable_clips(clips.contrasts, entry.video.duration_seconds)
        if wanted.unwanted:
            pickable = _narrowed(pickable, np.isin(rows, views.row[judge.allowed]))
        sentence = self._sentence(wanted) or Embedding.wordless(judge.direction)
        # Only for a sentence with an example does the head look in another direction.
        cosines = None if wanted.sentence and wanted.picture is not None else judge.cosines[rows]
        made = excerpt(sentence, clips.features, encodings, pickable, cosines)
        made = replace(made, pickable=_narrowed(made.pickable, judge.rows_match(rows[made.clips])))
        return _Read(entry, inquiry, views, judge, made)

    def _sentence(self, wanted: RequestEmbedding) -> Embedding | None:
        if wanted.picture is None or wanted.sentence is None:
            return wanted.sentence
        look = unit(wanted.picture - self.head.picture_mean)
        return Embedding(wanted.sentence.vector + PICTURE_SHARE * look, wanted.sentence.words)


def _narrowed(pickable: NDArray[np.bool_], wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return pickable & wanted if (pickable & wanted).any() else pickable


def _picked(read: _Read, picks: list[Pick]) -> Picked:
    e, inquiry, video = read.excerpt, read.inquiry, read.entry.video
    request, moments = inquiry.request, None
    if inquiry.embedding.direction is not None:
        picks = with_best(picks, e, read.views, read.judge)
    choice = choice_of(read.entry.evidence, picks)
    thumbnail = trim(read.views, read.judge, choice, request.seconds)
    if request.moments:
        said = [Clip(*line) for line in said_in(inquiry, video)]
        moments = moments_of(read.views, read.judge, said, thumbnail.spans if choice.people else ())
    relevance = strip(np.exp((e.cosines - e.cosines.max()) / RELEVANCE_SCALE))
    kinds = choice.kinds(clip_numbers(thumbnail.clips))
    return Picked(
        thumbnail, moments, relevance, e, kinds, why(request, read.entry, thumbnail, kinds)
    )
