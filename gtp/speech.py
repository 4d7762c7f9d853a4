"""Whisper, from the `speech` extra: sound to timed words. Importing this does not import torch."""

import importlib.util
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.errors import ModelError

SPEECH_MODEL = "openai/whisper-base"
SAMPLE_RATE = 16_000
WINDOW_SECONDS = 30

_FILES = ["*.json", "merges.txt", "model.safetensors"]
_LONGEST_WORD_SECONDS = 0.6
_MAX_TOKENS = 224

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Word:
    """Or a part of one. `text` starts with any space that comes before it."""

    text: str
    start: float
    end: float


def speech_folder(model: str) -> Path:
    """`model` is a folder, or a name on the Hugging Face hub, which is downloaded once."""
    if importlib.util.find_spec("transformers") is None:
        raise ModelError("To transcribe, install gtpsearch's `speech` extra.")
    if os.path.isdir(folder := Path(model).expanduser()):
        return folder.absolute()
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        names = ("tokenizer.json", "model.safetensors")
        *_, weights = cached = [try_to_load_from_cache(model, name) for name in names]
        if all(isinstance(path, str) for path in cached):
            return Path(str(weights)).parent.absolute()
        _log.warning("Downloading the speech model %s.", model)
        return Path(snapshot_download(model, allow_patterns=_FILES)).absolute()
    except Exception as error:  # The hub's HTTP and transfer clients share no base class.
        raise ModelError(
            f"The speech model {model} is not a folder, and cannot be downloaded: {error}"
        ) from error


class Transcriber:
    def __init__(self, folder: Path, device: str) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        self._processor: Any = WhisperProcessor.from_pretrained(folder)
        # Words are timed by the attention, which only the eager kind gives out.
        model: Any = WhisperForConditionalGeneration.from_pretrained(
            folder, attn_implementation="eager"
        )
        self._model = model.to(device)

    def words(self, samples: NDArray[np.float32]) -> list[Word]:
        """For up to WINDOW_SECONDS of sound, in whichever language it is."""
        inputs = self._processor(
            samples, sampling_rate=SAMPLE_RATE, return_attention_mask=True, return_tensors="pt"
        )
        heard = self._model.generate(
            **inputs.to(self._model.device, self._model.dtype),
            return_timestamps=True,
            return_token_timestamps=True,
            return_segments=True,
            max_new_tokens=_MAX_TOKENS,
            temperature=0.0,
            # OpenAI's own thresholds for taking a window to hold no speech.
            no_speech_threshold=0.6,
            logprob_threshold=-1.0,
        )
        return list(self._timed(heard["segments"][0]))

    def _timed(self, segments: list[dict[str, Any]]) -> Iterator[Word]:
        """The segments' own times stretch over any pause. A token's time is when it ends."""
        tokenizer, end = self._processor.tokenizer, 0.0
        for segment in segments:
            held: list[int] = []
            times = segment["token_timestamps"].tolist()
            for token, time in zip(segment["tokens"].tolist(), times, strict=False):
                if token < tokenizer.eos_token_id:  # The rest are marks.
                    held.append(token)
                text = tokenizer.decode(held)
                if text and not text.endswith("\ufffd"):  # A character can span tokens.
                    start = end
                    if any(character.isalnum() for character in text):
                        start, end = max(end, time - _LONGEST_WORD_SECONDS), max(end, time)
                    yield Word(text, start, end)
                    held = []
