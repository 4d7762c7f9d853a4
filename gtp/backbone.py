"""The backbone: pictures and sentences to unit vectors in one space."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.assets import BackboneFiles
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.towers import TOKENS, TextTower, VisionTower

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sentence:
    """A unit `vector` (768) and the states of the N tokens that are not padding, `words` (N, 768).

    With no words (N = 0), `vector` is the feature of a picture or a video's mean feature.
    """

    vector: Tensor
    words: Tensor

    @classmethod
    def wordless(cls, vector: Tensor) -> "Sentence":
        return cls(F.normalize(vector, dim=0), vector.new_zeros(0, len(vector)))


class SentenceEmbedder:
    def __init__(self, files: BackboneFiles, device: torch.device) -> None:
        self._device = device
        self._tower = TextTower.load(files.weights, device)
        self._tokenizer = SentencePieceProcessor(model_proto=files.tokenizer.read_bytes())

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> list[Sentence]:
        """The results are on the CPU."""
        rows = [self._token_ids(text) for text in texts]
        padded = [row + [self._tokenizer.pad_id()] * (TOKENS - len(row)) for row in rows]
        vectors, states = self._tower(torch.tensor(padded, device=self._device))
        return [
            Sentence(F.normalize(vector, dim=0), words[: len(row)].clone())
            for vector, words, row in zip(vectors.cpu(), states.cpu(), rows, strict=True)
        ]

    def _token_ids(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(clean_sentence(text))
        if len(ids) >= TOKENS:
            _log.warning("Only the first %d tokens of a long sentence are read.", TOKENS - 1)
        return [*ids[: TOKENS - 1], self._tokenizer.eos_id()]


class PictureEmbedder:
    def __init__(self, files: BackboneFiles, device: torch.device) -> None:
        self._device = device
        self._tower = VisionTower.load(files.weights, device)

    @torch.no_grad()
    def embed(self, pictures: NDArray[np.uint8]) -> NDArray[np.float16]:
        """RGB pictures (B, 224, 224, 3) to unit features (B, 768)."""
        pixels = torch.tensor(pictures, device=self._device).permute(0, 3, 1, 2) / 127.5 - 1
        return F.normalize(self._tower(pixels), dim=1).half().cpu().numpy()
