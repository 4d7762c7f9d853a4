"""From a request to the backbone's space. Each tower is loaded when it is first needed."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.calibration import PICTURE_SCALE
from gtpsearch.gtp.backbone.embedders import EmbedPictures, SentenceEmbedder, picture_embedder
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.head.selection import pickable_clips
from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, unit, widened
from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.example import Example, sketch_of
from gtpsearch.query.request import SearchRequest
from gtpsearch.query.views import Views

_REMEMBERED_SENTENCES = 256  # The next page of results asks with the same sentence.


@dataclass(frozen=True)
class RequestEmbedding:
    """A sentence, the feature of an example picture, both or neither."""

    sentence: Embedding | None = None
    picture: Floats | None = None
    unwanted: Sequence[Probe] = ()

    @cached_property
    def probe(self) -> Probe | None:
        return None if self.sentence is None else Probe.of(self.sentence)

    @property
    def direction(self) -> Floats | None:
        """The unit vector along which the evidence of pictures grows: the one to retrieve by."""
        if self.probe is None:
            return self.picture
        if self.picture is None:
            return self.probe.direction
        return unit(self.probe.direction / self.probe.scale + self.picture / PICTURE_SCALE)


class Embedder:
    """Any number of threads may use it."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._sentences: LRUCache[str, Embedding] = LRUCache(_REMEMBERED_SENTENCES)
        self._lock = threading.Lock()

    def requests(self, store: Store, requests: Sequence[SearchRequest]) -> list[RequestEmbedding]:
        sentences = self.sentences([text for request in requests for text in request.texts])
        return [
            RequestEmbedding(
                None if request.query is None else sentences[request.query],
                _example_feature(store, request),
                [Probe.of(sentences[text]) for text in request.not_],
            )
            for request in requests
        ]

    def sentences(self, texts: Sequence[str]) -> dict[str, Embedding]:
        with self._lock:
            found = {text: self._sentences[text] for text in texts if text in self._sentences}
            if new := [text for text in dict.fromkeys(texts) if text not in found]:
                found.update(zip(new, self._embed(new), strict=True))
                self._sentences.update(found)
        return {text: found[text] for text in texts}

    def words(self, text: str) -> list[str]:
        return self._text_model.words(text)

    def picture(self, pixels: NDArray[np.uint8]) -> Example:
        return Example(self._picture_model(np.stack([pixels]))[0], sketch_of(pixels))

    def _embed(self, texts: Sequence[str]) -> Iterable[Embedding]:
        return map(as_english, self._text_model.embed(texts))

    @cached_property
    def _text_model(self) -> SentenceEmbedder:
        return SentenceEmbedder(backbone_files(), self.device)

    @cached_property
    def _picture_model(self) -> EmbedPictures:
        return picture_embedder(backbone_files(), self.device, usable_cores())


def _example_feature(store: Store, request: SearchRequest) -> Floats | None:
    if request.like is None:
        return None if request.image is None else widened(request.image.feature)
    views, times = Views.read(store, request.like), request.like_times()
    clips = views.stored
    if not times:
        pickable = pickable_clips(clips.contrasts, request.like.duration_seconds)
        return unit(widened(clips.features[pickable]).mean(0))
    return unit(widened(np.stack([_feature_at(views, *time) for time in times])).mean(0))


def _feature_at(views: Views, seconds: float, clip: int) -> Halves:
    """A clip's start means that clip, whatever shot it opens in. Other times mean their shot."""
    places = views.between(seconds, seconds + FRAME_TOLERANCE_SECONDS)
    if seconds == clip * CLIP_SECONDS or not places:
        return views.stored.features[clip]
    return views.features(places[:1])[0]
