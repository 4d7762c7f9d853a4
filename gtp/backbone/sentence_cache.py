"""Embed many sentences once for each user. Thousands take minutes on a CPU."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from gtpsearch.gtp.backbone.embedders import SentenceEmbedder, uses_int8
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.spec import BACKBONE, BACKBONE_REVISION, backbone_files
from gtpsearch.gtp.files import cache_folder, replacing
from gtpsearch.gtp.runtimes.devices import resolve_device

_BATCH = 16


def embed_cached(
    texts: Iterable[str],
    on_progress: Callable[[int, int], None] = lambda *_: None,
    device: str = "cpu",
) -> dict[str, Embedding]:
    """The words are kept in half precision."""
    device = resolve_device(device)
    model = f"{BACKBONE} {BACKBONE_REVISION} {'int8' if uses_int8(device) else 'float32'}"
    paths = {text: _path(model, text) for text in texts}
    if missing := [text for text, path in paths.items() if not path.exists()]:
        embedder = SentenceEmbedder(backbone_files(), device)
        for first in range(0, len(missing), _BATCH):
            some = missing[first : first + _BATCH]
            for text, sentence in zip(some, embedder.embed(some), strict=True):
                with replacing(paths[text]) as partial:
                    words = sentence.words.astype(np.float16)
                    partial.write_bytes(save({"vector": sentence.vector, "words": words}))
            on_progress(first + len(some), len(missing))
    return {text: Embedding(**load(path.read_bytes())) for text, path in paths.items()}


def _path(model: str, text: str) -> Path:
    name = hashlib.sha256(f"{model}\n{text}".encode()).hexdigest()[:32]
    return cache_folder() / "sentences" / name[:2] / f"{name}.safetensors"
