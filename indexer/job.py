"""The messages between `index` and its Ray jobs. One job computes one video."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from gtpsearch.gtp.assets import BackboneFiles
from gtpsearch.gtp.errors import UnreadableError, VideoError
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.locations import Location
from gtpsearch.indexer.options import Options

HALF = np.dtype("<f2")
"""Of features and encodings, from a job's files to the store's rows."""

Task = Literal["identify", "compute", "transcribe"]


@dataclass(frozen=True)
class Setup(Options):
    """On a cluster, each node finds its own `backbone` and `speech_folder`."""

    head: bytes
    backbone: BackboneFiles | None = None
    speech_folder: Path | None = None


@dataclass(frozen=True)
class Job:
    """Results stream to files in `folder`, so that no process holds a whole video's worth.

    To "identify" is to find the real `video_id`. To "transcribe" needs the video's `seconds`.
    """

    video_id: str
    source: Location
    folder: Path
    exact: bool = False
    task: Task = "compute"
    seconds: float = 0

    @property
    def proxy(self) -> Path:
        return self.folder / "proxy.mp4"

    @property
    def features(self) -> Path:
        return self.folder / "features"

    @property
    def encodings(self) -> Path:
        return self.folder / "encodings"

    @property
    def contrasts(self) -> Path:
        return self.folder / "contrasts"

    @property
    def files(self) -> list[Path]:
        return [self.proxy, self.features, self.encodings, self.contrasts]


@dataclass(frozen=True)
class Advanced:
    job: Job
    share: float


@dataclass(frozen=True)
class Identified:
    job: Job
    video_id: str


@dataclass(frozen=True)
class Failed:
    """Unless the fault is `lasting`, the same file is worth another try."""

    job: Job
    reason: str
    lasting: bool = True

    @classmethod
    def of(cls, job: Job, error: VideoError) -> Self:
        return cls(job, str(error), not isinstance(error, UnreadableError))


@dataclass(frozen=True)
class Transcribed:
    job: Job
    lines: list[Line]


@dataclass(frozen=True)
class Details:
    """`recorded` is a Unix time. The `tracks` are the title and the subtitle streams."""

    fps: float
    has_sound: bool
    recorded: float | None
    tracks: list[list[Line]]


@dataclass(frozen=True)
class Computed:
    job: Job
    clip_count: int
    duration_seconds: float
    width: int
    height: int
    damaged: bool
    details: Details

    def clip_rows(self) -> Iterator[dict[str, object]]:
        feature_bytes = self.job.features.stat().st_size // self.clip_count
        encoding_bytes = self.job.encodings.stat().st_size // self.clip_count
        with (
            self.job.features.open("rb") as features,
            self.job.encodings.open("rb") as encodings,
            self.job.contrasts.open() as contrasts,
        ):
            for clip, contrast in enumerate(contrasts):
                yield {
                    "clip": clip,
                    "contrast": float(contrast),
                    "feature": features.read(feature_bytes),
                    "encoding": encodings.read(encoding_bytes),
                }


@dataclass(frozen=True)
class Stopped:
    """A fault that is not one file's, and would fail every other job too."""

    reason: str


@dataclass(frozen=True)
class Resized:
    """How many jobs Ray's nodes can now run at once."""

    slots: int


Event = Advanced | Identified | Failed | Computed | Transcribed
