"""Whisper, from the `speech` extra: sound to timed words. Importing this does not import torch."""

import importlib.util
import logging
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.errors import ModelError, VideoError
from gtpsearch.gtp.runtimes.devices import CPU
from gtpsearch.gtp.runtimes.on_onnx import without_telemetry
from gtpsearch.gtp.runtimes.packages import require

SPEECH_MODEL = "openai/whisper-base"
SAMPLE_RATE = 16_000
WINDOW_SECONDS = 30

_FILES = ["*.json", "merges.txt", "model.safetensors"]
_WINDOW_FRAMES = 100 * WINDOW_SECONDS
_SHORTEST_VOICE_MS = 250  # Silero's own default.
_TAIL_SECONDS = 0.6  # The detector pads a voice by 0.4.
_LEAST_LOG_PROBABILITY, _MOST_COMPRESSION = -1.0, 2.4  # OpenAI's own limits.
# These lie between the sound effects and the spoken words of Tux Paint's stamps.
_DOUBT, _LEAST_IN_DOUBT = 0.25, -0.7
# What it writes for a grunt or a cry, as among the sound effects of The Battle for Wesnoth.
_EXCLAMATIONS = re.compile(r"(?:\W|[aeiouh]|\b(?:h?m+|yeah|ugh)\b)*", re.IGNORECASE)
# CTranslate2 and ONNX Runtime say so only in words.
_NO_MEMORY = re.compile("out of memory|failed to allocate|bad.alloc", re.IGNORECASE)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Word:
    """Or a part of one. `text` starts with any space that comes before it."""

    text: str
    start: float
    end: float


def speech_folder(model: str) -> Path:
    """`model` is a folder, or a name on the Hugging Face hub, which is downloaded once."""
    if not all(map(importlib.util.find_spec, ("faster_whisper", "transformers"))):
        raise ModelError("To transcribe, install gtpsearch's `speech` extra.")
    require("torch", "Transcribing")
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
    """faster-whisper, with a model in the format of transformers, which is converted on loading."""

    def __init__(self, folder: Path, device: str, threads: int) -> None:
        from ctranslate2.converters import TransformersConverter  # type: ignore[import-untyped]
        from faster_whisper import WhisperModel, vad  # type: ignore[import-untyped]
        from transformers import WhisperProcessor

        with without_telemetry:
            vad.get_vad_model()
        self._detection = vad.VadOptions(min_speech_duration_ms=_SHORTEST_VOICE_MS)
        self._voices = partial(vad.get_speech_timestamps, vad_options=self._detection)
        device, precision = ("cuda", "default") if _runs_on_gpu(device) else ("cpu", "int8")
        with tempfile.TemporaryDirectory(prefix="gtpsearch") as converted:
            TransformersConverter(str(folder)).convert(
                converted, quantization="float16", force=True
            )
            # Folders hold these in several forms, of which faster-whisper reads one.
            processor: Any = WhisperProcessor.from_pretrained(folder)
            processor.tokenizer.save_pretrained(converted)
            processor.feature_extractor.save_pretrained(converted)
            self._model = WhisperModel(
                converted, device, compute_type=precision, cpu_threads=threads
            )
        # A model that cannot run fails here, and not once for each video.
        self._model.encode(np.zeros((self._model.model.n_mels, _WINDOW_FRAMES), np.float32))

    def words(self, samples: NDArray[np.float32]) -> list[Word]:
        """For up to WINDOW_SECONDS of sound, in whichever language it is.

        The model has run before, so a failure is this video's alone.
        """
        try:
            return self._words(samples)
        except Exception as error:
            if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
                raise MemoryError(str(error)) from error
            raise VideoError(f"the speech model failed ({error!r})") from error

    def _words(self, samples: NDArray[np.float32]) -> list[Word]:
        words = []
        # The segments that were decoded together share their scores.
        for _, (*together,) in groupby(self._segments(samples), lambda segment: segment.seek):
            text, first = "".join(segment.text for segment in together), together[0]
            if not is_invented(text, first.avg_logprob, first.no_speech_prob):
                words += [word for segment in together for word in segment.words]
        return [Word(word.word, float(word.start), float(word.end)) for word in words]

    def _segments(self, samples: NDArray[np.float32]) -> Iterator[Any]:
        """Whisper makes up words for any sound, so it hears only where Silero detects a voice."""
        if not (voices := self._voices(samples)):
            return
        segments, _ = self._model.transcribe(
            samples,
            word_timestamps=True,
            vad_filter=True,
            vad_parameters=self._detection,
            condition_on_previous_text=False,
            # Only a loop is decoded again. Doubtful words would come back as other doubtful words.
            log_prob_threshold=None,
            no_speech_threshold=None,
        )
        for segment in segments:
            yield segment
            if segment.end > voices[-1]["end"] / SAMPLE_RATE - _TAIL_SECONDS:
                return  # It would go on to find words in the pause after the last.


def is_invented(text: str, log_probability: float, no_speech_probability: float) -> bool:
    """Whether Whisper has looped, doubts its words, or has only exclamations such as "Oh".

    The detector takes some animals and instruments for voices.
    Compression is measured against characters: by bytes, ordinary Thai or Tamil looks like a loop.
    """
    least = _LEAST_IN_DOUBT if no_speech_probability > _DOUBT else _LEAST_LOG_PROBABILITY
    compression = len(text) / len(zlib.compress(text.encode()))
    is_wordless = _EXCLAMATIONS.fullmatch(text) is not None
    return log_probability < least or compression > _MOST_COMPRESSION or is_wordless


def _runs_on_gpu(device: str) -> bool:
    """CTranslate2 needs the cuBLAS of CUDA 12, which a torch for that version loads on import."""
    if device == CPU:
        return False
    import ctranslate2  # type: ignore[import-untyped]
    import torch

    if (torch.version.cuda or "").startswith("12.") and ctranslate2.get_cuda_device_count():
        return True
    _log.warning("Transcribing on the CPU. On a GPU it needs a build of torch for CUDA 12.")
    return False
