"""Run models on ONNX Runtime. Its telemetry is on by default, so import it nowhere else."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.settings import SharedSetting

_TELEMETRY_SWITCH = "ORT_DISABLE_TELEMETRY"
_ERRORS_ONLY = 3


class Session:
    """Any number of threads may call it. `weights` fill a graph that was saved without its own."""

    def __init__(
        self, graph: Path | bytes, threads: int, weights: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        with without_telemetry:
            import onnxruntime  # type: ignore[import-untyped]

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.log_severity_level = _ERRORS_ONLY
            # A thread that spins for its next task takes a busy core from the one that has it.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            if weights:
                values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
                options.add_external_initializers(list(weights), values)
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._session.run(None, inputs)


@contextmanager
def _telemetry_off() -> Iterator[None]:
    """The switch is read at the start, and is put back because this may be someone's program."""
    before = os.environ.get(_TELEMETRY_SWITCH)
    os.environ[_TELEMETRY_SWITCH] = "1"
    try:
        yield
    finally:
        os.environ.pop(_TELEMETRY_SWITCH, None)
        if before is not None:
            os.environ[_TELEMETRY_SWITCH] = before


without_telemetry = SharedSetting(_telemetry_off)
