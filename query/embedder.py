"""The backbone at query time. Each tower is loaded when it is first needed."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from cachetools import LRUCache
from numpy.typing import NDArray

from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.backbone import Sentence, SentenceEmbedder
from gtpsearch.gtp.languages import as_english
from gtpsearch.gtp.picture_model import EmbedPictures, picture_model
from gtpsearch.query.pictures import Example, sketch_of

_REMEMBERED_SENTENCES = 256  # The next page of results asks with the same sentence.


class Embedder:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._sentences: LRUCache[str, Sentence] = LRUCache(_REMEMBERED_SENTENCES)
        self._lock = threading.Lock()

    def sentences(self, texts: Sequence[str]) -> dict[str, Sentence]:
        with self._lock:
            found = {text: self._sentences[text] for text in texts if text in self._sentences}
            if new := [text for text in dict.fromkeys(texts) if text not in found]:
                found.update(zip(new, map(as_english, self._text_model.embed(new)), strict=True))
                self._sentences.update(found)
        return {text: found[text] for text in texts}

    def words(self, text: str) -> list[str]:
        return self._text_model.words(text)

    def picture(self, pixels: NDArray[np.uint8]) -> Example:
        return Example(self._picture_model(np.stack([pixels]))[0], sketch_of(pixels))

    @cached_property
    def _text_model(self) -> SentenceEmbedder:
        return SentenceEmbedder(backbone_files(), self._device)

    @cached_property
    def _picture_model(self) -> EmbedPictures:
        return picture_model(backbone_files(), self._device.type, torch.get_num_threads())
