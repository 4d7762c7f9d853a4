"""Embed sentences and pictures, on whichever runtime suits the device.

Unless `exact`, a CPU that is fast at int8 uses that, and a GPU embeds pictures in half precision.
"""

import logging
from collections.abc import Callable, Sequence
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone import onnx_towers
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.spec import PAD_TOKEN, TOKENS, BackboneFiles
from gtpsearch.gtp.runtimes.devices import CPU, runs_on_onnx, usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, unit
from gtpsearch.gtp.text import clean_sentence

EmbedPictures = Callable[[NDArray[np.uint8]], Halves]
"""RGB pictures (B, 224, 224, 3) to unit features (B, 768)."""
_TextModel = Callable[[NDArray[np.int64]], list[tuple[Floats, Floats]]]
"""Token ids (B, 64) to each sentence's vector (768), and states that start with its tokens'."""

_log = logging.getLogger(__name__)


class SentenceEmbedder:
    def __init__(self, files: BackboneFiles, device: str, *, exact: bool = False) -> None:
        from sentencepiece import SentencePieceProcessor  # The rest of this module needs none.

        self._model = _text_model(files, device, exact)
        self._tokenizer = SentencePieceProcessor(model_proto=files.tokenizer.read_bytes())

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        rows = [self._token_ids(text) for text in texts]
        ids = [row + [PAD_TOKEN] * (TOKENS - len(row)) for row in rows]
        outputs = self._model(np.array(ids, np.int64))
        return [
            Embedding(unit(vector), states[: len(row)].copy())
            for (vector, states), row in zip(outputs, rows, strict=True)
        ]

    def words(self, text: str) -> list[str]:
        """The tokens whose states are a sentence's `words`. The last is the mark of its end."""
        pieces = self._tokenizer.id_to_piece(self._token_ids(text))
        return [piece.replace("\u2581", " ").strip() for piece in pieces]

    def _token_ids(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(clean_sentence(text))
        if len(ids) >= TOKENS:
            _log.warning("Only the first %d tokens of a long sentence are read.", TOKENS - 1)
        return [*ids[: TOKENS - 1], self._tokenizer.eos_id()]


def _text_model(files: BackboneFiles, device: str, exact: bool) -> _TextModel:
    if runs_on_onnx(device):
        return onnx_towers.TextModel(files, usable_cores(), int8=uses_int8(device, exact))
    from gtpsearch.gtp.backbone import torch_towers

    return torch_towers.TextModel(files, device)


def picture_embedder(
    files: BackboneFiles, device: str, threads: int, *, exact: bool = False
) -> EmbedPictures:
    """`threads` is for ONNX Runtime. torch has one setting for the whole process."""
    model: Callable[[NDArray[np.uint8]], Floats]
    if runs_on_onnx(device):
        model = onnx_towers.PictureModel(files, threads, int8=uses_int8(device, exact))
    else:
        from gtpsearch.gtp.backbone import torch_towers

        model = torch_towers.PictureModel(files, device, half=device != CPU and not exact)
    return lambda pictures: unit(model(pictures)).astype(np.float16)


def uses_int8(device: str, exact: bool = False) -> bool:
    return runs_on_onnx(device) and not exact and onnx_towers.int8_is_fast_here()


def describe_runtime(device: str) -> str:
    if runs_on_onnx(device):
        return (
            f"ONNX Runtime {version('onnxruntime')}, {'int8' if uses_int8(device) else 'float32'}"
        )
    return f"torch {version('torch')}, {'float32' if device == CPU else 'float16 for pictures'}"
