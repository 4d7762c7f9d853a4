"""The vision tower in int8, on ONNX Runtime. It needs no torch."""

import importlib.util
import os
from pathlib import Path

import filelock
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.assets import SHIPPED_SCALES, BackboneFiles
from gtpsearch.gtp.files import fingerprint, replacing

# NumPy's names for the instructions that multiply bytes: on x86, then on Arm.
_FAST_FEATURES = {"AVX2", "X86_V3", "ASIMDDP"}


def int8_is_fast_here() -> bool:
    simd = np.show_config("dicts")["SIMD Extensions"]
    features = {*simd.get("baseline", ()), *simd.get("found", ())}
    return bool(features & _FAST_FEATURES) and importlib.util.find_spec("onnxruntime") is not None


def converted_tower(files: BackboneFiles, cache: Path) -> Path:
    """Converts once for each user, and again whenever the conversion has changed."""
    recipe = (Path(__file__).with_name("int8_graph.py"), SHIPPED_SCALES)
    path = cache / "models" / f"vision-{'-'.join(fingerprint(p)[:8] for p in recipe)}.onnx"
    with filelock.FileLock(path.with_name("lock")):
        if not path.exists():
            from gtpsearch.gtp.int8_graph import int8_graph

            with replacing(path) as partial:
                partial.write_bytes(int8_graph(files.weights).SerializeToString())
    return path


class Int8PictureEmbedder:
    """For worker processes of our own, since it sets an environment variable."""

    def __init__(self, files: BackboneFiles, cache: Path, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # On by default, and read on import.
        import onnxruntime  # type: ignore[import-untyped]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            converted_tower(files, cache), options, ["CPUExecutionProvider"]
        )

    def embed(self, pictures: NDArray[np.uint8]) -> NDArray[np.float16]:
        """One at a time: that is as fast, and a feature then never depends on its batch."""
        rows = np.concatenate([self._session.run(None, {"picture": p})[0] for p in pictures])
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)
