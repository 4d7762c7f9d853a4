"""The towers in int8, on ONNX Runtime. It needs no torch."""

import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import filelock
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.assets import SHIPPED_SCALES, BackboneFiles
from gtpsearch.gtp.files import fingerprint, replacing

# NumPy's names for the instructions that multiply bytes: on x86, then on Arm.
_FAST_FEATURES = {"AVX2", "X86_V3", "ASIMDDP"}
_TELEMETRY_SWITCH = "ORT_DISABLE_TELEMETRY"

Kind = Literal["text", "vision"]


def int8_is_fast_here() -> bool:
    simd = np.show_config("dicts")["SIMD Extensions"]
    features = {*simd.get("baseline", ()), *simd.get("found", ())}
    return bool(features & _FAST_FEATURES) and importlib.util.find_spec("onnxruntime") is not None


def converted_tower(files: BackboneFiles, kind: Kind) -> Path:
    """Converts once for each user, and again whenever the conversion has changed."""
    recipe = (Path(__file__).with_name("int8_graph.py"), SHIPPED_SCALES)
    path = files.converted / f"{kind}-{'-'.join(fingerprint(p)[:8] for p in recipe)}.onnx"
    if not path.exists():
        from gtpsearch.gtp.int8_graph import text_graph, vision_graph

        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.exists():  # Another process may have just made it.
                graph = (text_graph if kind == "text" else vision_graph)(files.weights)
                with replacing(path) as partial, partial.open("wb") as file:
                    file.write(graph.SerializeToString())
                    os.fsync(file.fileno())
    return path


class Int8Tower:
    """One input at a time: that is as fast, and a result then never depends on its batch."""

    def __init__(self, files: BackboneFiles, kind: Kind, threads: int) -> None:
        with _without_telemetry():
            import onnxruntime  # type: ignore[import-untyped]

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._session = onnxruntime.InferenceSession(
                converted_tower(files, kind), options, ["CPUExecutionProvider"]
            )

    def __call__(self, one: NDArray[Any]) -> list[NDArray[np.float32]]:
        return self._session.run(None, {"input": one})

    def embed_pictures(self, pictures: NDArray[np.uint8]) -> NDArray[np.float16]:
        rows = np.concatenate([self(picture)[0] for picture in pictures])
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """It is on by default. The switch is read at the start, and this may be someone's program."""
    before = os.environ.get(_TELEMETRY_SWITCH)
    os.environ[_TELEMETRY_SWITCH] = "1"
    try:
        yield
    finally:
        os.environ.pop(_TELEMETRY_SWITCH, None)
        if before is not None:
            os.environ[_TELEMETRY_SWITCH] = before
