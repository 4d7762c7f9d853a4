"""The head at query time: from stored videos and intents to the clips of their thumbnails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head_file import load_head
from gtpsearch.gtp.selection import Excerpt, Pick, excerpt, pickable_clips, run_head, select
from gtpsearch.gtp.summary.concepts import SHOWS_MARGIN, margins
from gtpsearch.gtp.timeline import CLIP_SECONDS, MAX_PICKS, clip_span
from gtpsearch.indexer.locations import StrPath
from gtpsearch.indexer.store import Store, Video
from gtpsearch.indexer.stored_clips import read_clips
from gtpsearch.query.intent import Intent
from gtpsearch.query.result import Clip, Explanation, Table, strip

_RELEVANCE_SCALE = 0.04  # A clip whose cosine is this far under the best is drawn a third as high.
_PICTURE_SHARE = 0.15  # Beside a sentence, this lets an example move the cosines about as much.


@dataclass(frozen=True)
class Picked:
    clips: tuple[Clip, ...]
    relevance: tuple[float, ...]
    excerpt: Excerpt


class Picker:
    def __init__(self, store: Store, head: StrPath | None, device: torch.device | str) -> None:
        path = store.head_path(head)
        self._store = store
        self._head = load_head(path, device)
        self._head_id = fingerprint(path)

    def pick(self, pairs: Iterable[tuple[Video, Intent]]) -> list[Picked]:
        """All in one batch."""
        asked = [(video, intent, self._excerpt(video, intent)) for video, intent in pairs]
        picked = []
        thumbnails = select(self._head, [e for *_, e in asked])
        for (video, intent, e), picks in zip(asked, thumbnails, strict=True):
            if intent.picture is not None and intent.sentence is None:
                picks = _with_nearest(picks, e)
            clips = (Clip(*clip_span(p.clip, video.duration_seconds), p.chance) for p in picks)
            relevance = ((e.cosines - e.cosines.max()) / _RELEVANCE_SCALE).exp()
            picked.append(Picked(tuple(clips), strip(relevance.numpy()), e))
        return picked

    def explain(self, picked: Picked, words: Sequence[str]) -> Explanation:
        output, clips = run_head(self._head, [picked.excerpt]), picked.excerpt.clips
        places = output.picks.places[0, 0].tolist()
        steps = places.index(len(clips)) + 1 if len(clips) in places else MAX_PICKS

        def table(rows: torch.Tensor) -> Table:
            return tuple(map(tuple, rows.double().round(decimals=5).tolist()))

        return Explanation(
            starts=tuple(float(CLIP_SECONDS * clip) for clip in clips),
            words=tuple(words),
            attention=table(output.attention[0].T[: len(words)]),
            graph=table(output.graph[0]),
            pointer=table(output.picks.log_e[0, 0, :steps].exp()),
        )

    def _excerpt(self, video: Video, intent: Intent) -> Excerpt:
        clips = read_clips(self._store, video)
        encodings = clips.encodings
        if clips.head != self._head_id:
            encodings = self._head.encode_video(clips.features)
        pickable = pickable_clips(clips.contrasts, video.duration_seconds)
        if intent.unwanted:
            pickable = _without_unwanted(pickable, clips.features, intent)
        sentence = self._sentence(intent)
        if sentence is None:
            sentence = Sentence.wordless(torch.from_numpy(clips.features[pickable]).float().mean(0))
        return excerpt(sentence, clips.features, encodings, pickable)

    def _sentence(self, intent: Intent) -> Sentence | None:
        if intent.picture is None:
            return intent.sentence
        if intent.sentence is None:
            return Sentence.wordless(intent.picture)
        look = F.normalize(intent.picture - self._head.cues.matching.picture_mean.cpu(), dim=0)
        return Sentence(intent.sentence.vector + _PICTURE_SHARE * look, intent.sentence.words)


def _with_nearest(picks: list[Pick], e: Excerpt) -> list[Pick]:
    """An example may be a frame of this very video, and then its own clip must be there."""
    candidates = e.clips[e.pickable.numpy()]
    nearest = int(candidates[e.cosines[candidates].argmax()])
    if any(pick.clip == nearest for pick in picks):
        return picks
    best = sorted(picks, key=lambda pick: -pick.chance)[: MAX_PICKS - 1]
    return sorted([*best, Pick(nearest, best[0].chance)], key=lambda pick: pick.clip)


def _without_unwanted(
    pickable: NDArray[np.bool_], features: NDArray[np.float16], intent: Intent
) -> NDArray[np.bool_]:
    """If every clip shows an unwanted thing, the half that show it least are left."""
    shown = margins(features, torch.stack(list(intent.unwanted)).numpy()).max(0)
    clean = pickable & (shown < SHOWS_MARGIN)
    return clean if clean.any() else pickable & (shown <= np.median(shown[pickable]))
