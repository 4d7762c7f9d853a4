"""The head on ONNX Runtime, for CPUs.

Its graphs are exported from the torch module without any weights, and the package has them for the
shape that `gtpsearch train` makes, in each format. So anyone's head runs from its own file, with no
torch.
"""

import json
import subprocess
import sys
from collections import ChainMap
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from gtpsearch.gtp.errors import ModelError
from gtpsearch.gtp.files import cache_folder, fingerprint
from gtpsearch.gtp.head.file import SHIPPED_HEAD, HeadFile, HeadShape
from gtpsearch.gtp.head.runner import BANK, PICTURE_MEAN, Excerpt, HeadRunner, Trace, inputs_of
from gtpsearch.gtp.runtimes.on_numpy import Floats, across_cores
from gtpsearch.gtp.runtimes.on_onnx import Session
from gtpsearch.gtp.timeline import WINDOW_CLIPS

ENCODER_GRAPH, PICKER_GRAPH, WEIGHTS_READ = "encoder.onnx", "picker.onnx", "graphs.json"
"""The last lists, for each graph, the names and shapes of the weights that it reads."""

_SHORT_CLIPS = WINDOW_CLIPS // 4


def shipped_graphs(format: int) -> Path:
    return SHIPPED_HEAD.with_name(f"format-{format}")


class OnnxHead(HeadRunner):
    def __init__(self, file: HeadFile, threads: int) -> None:
        self._file, self._threads = file, threads
        is_usual = file.shape == HeadShape(format=file.shape.format)
        self._graphs = shipped_graphs(file.shape.format) if is_usual else _exported(file)
        self._read = json.loads((self._graphs / WEIGHTS_READ).read_bytes())
        held = {name: list(weight.shape) for name, weight in file.weights.items()}
        if any(held.get(n) != shape for read in self._read.values() for n, shape in read.items()):
            raise file.not_a_head()
        super().__init__(file.weights[PICTURE_MEAN], file.weights[BANK])

    def load(self) -> None:
        self._picker  # noqa: B018

    def run(self, excerpts: Sequence[Excerpt], *, cues_only: bool = False) -> list[Trace]:
        """A CPU pays for padding in full, so short videos run beside the long ones."""

        def run_group(places: list[int]) -> dict[int, Trace]:
            outputs = session(**inputs_of([excerpts[place] for place in places], cues_only))
            return dict(zip(places, map(Trace, *outputs), strict=True))

        session, groups = self._picker, dict[bool, list[int]]()
        for place, excerpt in enumerate(excerpts):
            groups.setdefault(len(excerpt.clips) <= _SHORT_CLIPS, []).append(place)
        traces = ChainMap(*across_cores(run_group, groups.values()))
        return [traces[place] for place in range(len(excerpts))]

    def _encode(self, window: Floats) -> Floats:
        return self._encoder(features=window)[0]

    @cached_property
    def _picker(self) -> Session:
        return self._session(PICKER_GRAPH)

    @cached_property
    def _encoder(self) -> Session:
        return self._session(ENCODER_GRAPH)

    def _session(self, graph: str) -> Session:
        weights = {name: self._file.weights[name].astype(np.float32) for name in self._read[graph]}
        return Session(self._graphs / graph, self._threads, weights)


def _exported(file: HeadFile) -> Path:
    """For a head of another shape. A child process does it once, so we need no torch."""
    version = fingerprint(shipped_graphs(file.shape.format) / PICKER_GRAPH)
    folder = cache_folder() / "heads" / f"{fingerprint(file.path)}-{version}"
    if not (folder / WEIGHTS_READ).exists():
        command = [sys.executable, "-m", "gtpsearch.gtp.head.export", str(file.path), str(folder)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise ModelError(
                f"The head {file.path} has an unusual shape, and converting it failed: {cause}"
            )
    return folder
