"""The towers on ONNX Runtime.

They take one input at a time: that is as fast, and a result then never depends on its batch.
"""

import logging
import os
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from gtpsearch.gtp.backbone.spec import PAD_TOKEN, SHIPPED_SCALES, TOKENS, BackboneFiles
from gtpsearch.gtp.files import fingerprint, replacing
from gtpsearch.gtp.runtimes.on_numpy import Floats, processor_features
from gtpsearch.gtp.runtimes.on_onnx import Session

# NumPy's names for the instructions that multiply bytes: on x86, then on Arm.
_FAST_FEATURES = {"AVX2", "X86_V3", "ASIMDDP"}

Tower = Literal["text", "vision"]

_log = logging.getLogger(__name__)


def int8_is_fast_here() -> bool:
    return bool(processor_features() & _FAST_FEATURES)


class TextModel:
    """The table of tokens is 790 MB, so it stays in the checkpoint and only some rows are read."""

    def __init__(self, files: BackboneFiles, threads: int, *, int8: bool) -> None:
        self._session = Session(converted_tower(files, "text", int8=int8), threads)
        self._checkpoint = safe_open(files.weights, "numpy")
        name = "text_model.embeddings.{}_embedding.weight"
        self._tokens = self._checkpoint.get_slice(name.format("token"))
        self._positions = self._checkpoint.get_tensor(name.format("position"))

    def __call__(self, ids: NDArray[np.int64]) -> list[tuple[Floats, Floats]]:
        return list(map(self._embed, ids.tolist()))

    def _embed(self, ids: list[int]) -> tuple[Floats, Floats]:
        tokens = np.concatenate([self._tokens[token : token + 1] for token in ids])
        rows = np.array([*range(TOKENS - ids.count(PAD_TOKEN)), TOKENS - 1], np.int64)
        vector, states = self._session(input=tokens + self._positions, rows=rows)
        return vector[0], states


class PictureModel:
    def __init__(self, files: BackboneFiles, threads: int, *, int8: bool) -> None:
        self._session = Session(converted_tower(files, "vision", int8=int8), threads)

    def __call__(self, pictures: NDArray[np.uint8]) -> Floats:
        return np.concatenate([self._session(input=picture)[0] for picture in pictures])


def converted_tower(files: BackboneFiles, tower: Tower, *, int8: bool) -> Path | bytes:
    """Converts once for each user, and again whenever the conversion has changed."""
    here = Path(__file__)
    recipe = (here.with_name("graphs.py"), here.with_name("spec.py"), SHIPPED_SCALES)
    name = "-".join([tower, "int8" if int8 else "float", *(fingerprint(p)[:6] for p in recipe)])
    if (path := files.converted / f"{name}.onnx").exists():
        return path
    import filelock

    from gtpsearch.gtp.backbone.graphs import text_graph, vision_graph

    def convert() -> bytes:
        graph = text_graph if tower == "text" else vision_graph
        return bytes(graph(files.weights, int8=int8).SerializeToString())

    try:
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.exists():  # Another process may have just made it.
                with replacing(path) as partial, partial.open("wb") as file:
                    file.write(convert())
                    os.fsync(file.fileno())
    except OSError as error:  # A read-only container, say.
        _log.warning("Every start takes seconds longer, for want of a cache: %s", error)
        return convert()
    return path
