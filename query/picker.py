"""The models of a query: from sentences and stored videos to the clips of their thumbnails."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import torch
from cachetools import LRUCache

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.backbone import Sentence, SentenceEmbedder
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.head_file import load_head
from gtpsearch.gtp.selection import Excerpt, excerpt, pickable_clips, select
from gtpsearch.gtp.timeline import clip_span
from gtpsearch.indexer.scan import StrPath
from gtpsearch.indexer.store import Store, Video
from gtpsearch.query.result import Clip

_REMEMBERED_SENTENCES = 256  # The next page of results asks with the same sentence.


class Picker:
    """For one thread at a time."""

    def __init__(self, store: Store, head: StrPath | None, device: torch.device | str) -> None:
        path = store.head_path(head)
        self._store = store
        self._head = load_head(path, device)
        self._head_id = fingerprint(path)
        self._sentences: LRUCache[str, Sentence] = LRUCache(_REMEMBERED_SENTENCES)

    def embed(self, text: str) -> Sentence:
        if text not in self._sentences:
            (self._sentences[text],) = self._embedder.embed([text])
        return self._sentences[text]

    def pick(self, pairs: Iterable[tuple[Video, Sentence | None]]) -> list[Sequence[Clip]]:
        """All in one batch. With no sentence, the clips are those most typical of the video."""
        durations, excerpts = [], []
        for video, sentence in pairs:
            durations.append(video.duration_seconds)
            excerpts.append(self._excerpt(video, sentence))
        return [
            [Clip(*clip_span(pick.clip, duration), pick.chance) for pick in picks]
            for duration, picks in zip(durations, select(self._head, excerpts), strict=True)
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
