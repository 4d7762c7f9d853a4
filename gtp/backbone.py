"""The backbone: pictures and sentences to unit vectors in one space."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.assets import BackboneFiles
from gtpsearch.gtp.devices import in_batches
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
    """In int8 on a CPU that is fast at it, unless `exact`."""

    def __init__(self, files: BackboneFiles, device: torch.device, *, exact: bool = False) -> None:
        from sentencepiece import SentencePieceProcessor  # The rest of this module needs none.

        from gtpsearch.gtp.int8_backbone import Int8Tower, int8_is_fast_here

        self._int8 = None
        if device.type == "cpu" and not exact and int8_is_fast_here():
            try:
                self._int8 = Int8Tower(files, "text", torch.get_num_threads())
            except OSError as error:  # A read-only container, say.
                _log.warning("Sentences take twice as long, for want of a cache: %s", error)
        self._device = device
        self._tower = TextTower.load(files.weights, device)
        self._tokenizer = SentencePieceProcessor(model_proto=files.tokenizer.read_bytes())

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> list[Sentence]:
        """The results are on the CPU."""
        return in_batches(self._run, [self._token_ids(text) for text in texts], len(texts))

    def words(self, text: str) -> list[str]:
        """The tokens whose states are a sentence's `words`. The last is the mark of its end."""
        pieces = self._tokenizer.id_to_piece(self._token_ids(text))
        return [piece.replace("\u2581", " ").strip() for piece in pieces]

    def _run(self, rows: Sequence[list[int]]) -> list[Sentence]:
        padded = [row + [self._tokenizer.pad_id()] * (TOKENS - len(row)) for row in rows]
        vectors, states = self._forward(torch.tensor(padded, device=self._device))
        return [
            Sentence(F.normalize(vector, dim=0), words[: len(row)].clone())
            for vector, words, row in zip(vectors.cpu(), states.cpu(), rows, strict=True)
        ]

    def _forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        if self._int8 is None:
            return self._tower(ids)
        vectors, states = zip(*map(self._int8, self._tower.embed_tokens(ids).numpy()), strict=True)
        return torch.from_numpy(np.concatenate(vectors)), torch.from_numpy(np.stack(states))

    def _token_ids(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(clean_sentence(text))
        if len(ids) >= TOKENS:
            _log.warning("Only the first %d tokens of a long sentence are read.", TOKENS - 1)
        return [*ids[: TOKENS - 1], self._tokenizer.eos_id()]


class PictureEmbedder:
    """In half precision on a GPU, unless `exact`."""

    def __init__(self, files: BackboneFiles, device: torch.device, *, exact: bool = False) -> None:
        self._device = device
        self._dtype = torch.float16 if device.type == "cuda" and not exact else torch.float32
        self._tower = VisionTower.load(files.weights, device).to(self._dtype)

    @torch.no_grad()
    def embed(self, pictures: NDArray[np.uint8]) -> NDArray[np.float16]:
        """RGB pictures (B, 224, 224, 3) to unit features (B, 768)."""

        def run(places: Sequence[int]) -> list[NDArray[np.float16]]:
            some = torch.from_numpy(pictures[list(places)]).to(self._device)
            pixels = some.permute(0, 3, 1, 2).to(self._dtype) / 127.5 - 1
            return list(F.normalize(self._tower(pixels).float(), dim=1).half().cpu().numpy())

        return np.stack(in_batches(run, range(len(pictures)), len(pictures)))
