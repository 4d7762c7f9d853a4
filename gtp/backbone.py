"""The backbone: pictures and sentences to unit vectors in one space."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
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
        self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
        self._tokenizer.enable_padding(length=TOKENS, pad_token="<pad>")
        self._tokenizer.enable_truncation(TOKENS)
        self._tokenizer.encode_special_tokens = True  # A typed "<eos>" stays text.

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> list[Sentence]:
        """The results are on the CPU."""
        tokens = [self._tokenizer.encode(clean_sentence(text)) for text in texts]
        if any(all(encoding.attention_mask) for encoding in tokens):
            _log.warning("Only the first %d tokens of a long sentence are read.", TOKENS - 1)
        vectors, states = self._tower(torch.tensor([t.ids for t in tokens], device=self._device))
        return [
            Sentence(F.normalize(vector, dim=0), words[: sum(encoding.attention_mask)].clone())
            for vector, words, encoding in zip(vectors.cpu(), states.cpu(), tokens, strict=True)
        ]


class PictureEmbedder:
    def __init__(self, files: BackboneFiles, device: torch.device) -> None:
        self._device = device
        self._tower = VisionTower.load(files.weights, device)

    @torch.no_grad()
    def embed(self, pictures: NDArray[np.uint8]) -> NDArray[np.float16]:
        """RGB pictures (B, 224, 224, 3) to unit features (B, 768)."""
        pixels = torch.tensor(pictures, device=self._device).permute(0, 3, 1, 2) / 127.5 - 1
        return F.normalize(self._tower(pixels), dim=1).half().cpu().numpy()
