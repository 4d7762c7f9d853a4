"""Embed many sentences once for each user. Thousands take minutes on a CPU."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from safetensors.torch import load, save

from gtpsearch.gtp.assets import backbone_files, cache_folder
from gtpsearch.gtp.backbone import Sentence, SentenceEmbedder
from gtpsearch.gtp.devices import resolve_device
from gtpsearch.gtp.files import replacing

_BATCH = 16


def embed_cached(
    texts: Iterable[str],
    on_progress: Callable[[int, int], None] = lambda *_: None,
    device: str = "cpu",
) -> dict[str, Sentence]:
    """The words are kept in half precision."""
    paths = {text: _path(text) for text in texts}
    if missing := [text for text, path in paths.items() if not path.exists()]:
        embedder = SentenceEmbedder(backbone_files(), resolve_device(device))
        for first in range(0, len(missing), _BATCH):
            some = missing[first : first + _BATCH]
            for text, sentence in zip(some, embedder.embed(some), strict=True):
                with replacing(paths[text]) as partial:
                    tensors = {"vector": sentence.vector, "words": sentence.words.half()}
                    partial.write_bytes(save(tensors))
            on_progress(first + len(some), len(missing))
    return {text: Sentence(**load(path.read_bytes())) for text, path in paths.items()}


def _path(text: str) -> Path:
    name = hashlib.sha256(text.encode()).hexdigest()[:32]
    return cache_folder() / "sentences" / name[:2] / f"{name}.safetensors"
