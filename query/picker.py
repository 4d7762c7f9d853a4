"""The models of a query: from sentences and stored videos to the clips of their thumbnails."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from cachetools import LRUCache

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.backbone import Sentence, SentenceEmbedder
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head_file import load_head
from gtpsearch.gtp.selection import Excerpt, excerpt, pickable_clips, select
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.locations import StrPath
from gtpsearch.indexer.store import Store, Video
from gtpsearch.query.result import Clip, strip

_REMEMBERED_SENTENCES = 256  # The next page of results asks with the same sentence.
_RELEVANCE_SCALE = 0.04  # A clip whose cosine is this far under the best is drawn a third as high.


@dataclass(frozen=True)
class Picked:
    clips: tuple[Clip, ...]
    relevance: tuple[float, ...]


class Picker:
    def __init__(self, store: Store, head: StrPath | None, device: torch.device | str) -> None:
        path = store.head_path(head)
        self._store = store
        self._head = load_head(path, device)
        self._head_id = fingerprint(path)
        self._sentences: LRUCache[str, Sentence] = LRUCache(_REMEMBERED_SENTENCES)
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> list[Sentence]:
        with self._lock:
            found = {text: self._sentences[text] for text in texts if text in self._sentences}
            if new := [text for text in dict.fromkeys(texts) if text not in found]:
                found.update(zip(new, self._embedder.embed(new), strict=True))
                self._sentences.update(found)
        return [found[text] for text in texts]

    def pick(self, pairs: Iterable[tuple[Video, Sentence | None]]) -> list[Picked]:
        """All in one batch. With no sentence, the clips are those most typical of the video."""
        durations, excerpts = [], []
        for video, sentence in pairs:
            durations.append(video.duration_seconds)
            excerpts.append(self._excerpt(video, sentence))
        return [
            Picked(
                tuple(Clip(*clip_span(pick.clip, duration), pick.chance) for pick in picks),
                strip(((e.cosines - e.cosines.max()) / _RELEVANCE_SCALE).exp().numpy()),
            )
            for duration, e, picks in zip(
                durations, excerpts, select(self._head, excerpts), strict=True
            )
        ]

    @cached_property
    def _embedder(self) -> SentenceEmbedder:
        return SentenceEmbedder(backbone_files(), self._head.device)

    def _excerpt(self, video: Video, sentence: Sentence | None) -> Excerpt:
        clips = self._store.clips(video)
        encodings = clips.encodings
        if clips.head != self._head_id:
            encodings = self._head.encode_video(clips.features)
        pickable = pickable_clips(clips.contrasts, video.duration_seconds)
        if sentence is None:
            sentence = Sentence.wordless(torch.from_numpy(clips.features[pickable]).float().mean(0))
        return excerpt(sentence, clips.features, encodings, pickable)
