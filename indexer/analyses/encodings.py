"""Encodings: what the head makes of a video's features, before there is any sentence."""

from pathlib import Path
from typing import Any

import numpy as np

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.timeline import encoding_windows
from gtpsearch.indexer.analyses.base import Analysis, Reads, Steps, Work
from gtpsearch.indexer.outputs import ENCODINGS, ENCODINGS_FILE, FEATURES_FILE, HALF, Output

_FEATURE: np.dtype[Any] = np.dtype((HALF, FEATURE_SIZE))


class Encodings(Analysis):
    kind = ENCODINGS
    reads = Reads.FEATURES

    def __init__(self, head: Path) -> None:
        self.maker = fingerprint(head)

    def compute(self, work: Work) -> Steps:
        source, size = work.folder / FEATURES_FILE, _FEATURE.itemsize
        with (work.folder / ENCODINGS_FILE).open("wb") as file:
            for read, keep in encoding_windows(source.stat().st_size // size):
                features = np.fromfile(
                    source, _FEATURE, read.stop - read.start, offset=read.start * size
                )
                file.write(work.models.encode(features)[keep].astype(HALF).tobytes())
                yield 1.0
        return Output(files=[ENCODINGS_FILE])
