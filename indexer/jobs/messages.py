"""The messages between `index` and its Ray jobs. A job reads one file."""

import errno
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, cast

from gtpsearch.gtp.backbone.spec import BackboneFiles
from gtpsearch.gtp.errors import GtpSearchError, InputError, UnreadableError, VideoError
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.analyses.base import Analysis
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.outputs import Output
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.blobs import Blobs
from gtpsearch.indexer.store.uploads import Upload

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True, kw_only=True)
class Setup(Options):
    """On a cluster, each node finds its own `backbone` and `speech_folder`.

    With `blobs`, workers put their files there.
    """

    head: bytes
    blobs: Blobs | None = None
    backbone: BackboneFiles | None = None
    speech_folder: Path | None = None


@dataclass(frozen=True)
class Job:
    """`folder` is for this job alone, and so tells it from any other."""

    source: Location
    folder: Path


@dataclass(frozen=True)
class IdentifyJob(Job):
    """Find the id of the video in a file."""


@dataclass(frozen=True)
class AnalysisJob(Job):
    """One that `identifies` its video does so on the way, and need not read the file twice."""

    analyses: Sequence[Analysis]
    duration_seconds: float = 0
    stills: Mapping[int, Halves] = field(default_factory=dict)
    identifies: bool = False
    beside: "Location | None" = None


@dataclass(frozen=True)
class Advanced:
    """For a new video, `seconds` is the length that its file states."""

    share: float
    seconds: float = 0


@dataclass(frozen=True)
class Identified:
    video_id: str


@dataclass(frozen=True)
class Analysed:
    """One output for each of the job's analyses. Their files are in its folder, or in `upload`."""

    outputs: list[Output]
    video_id: str | None = None
    upload: Upload | None = None

    @property
    def files(self) -> set[str]:
        return {name for output in self.outputs for name in output.files}

    @property
    def seconds(self) -> float:
        """The video's length, if an analysis has found it."""
        return max(cast(float, one.facts.get("duration_seconds", 0)) for one in self.outputs)


@dataclass(frozen=True)
class Failed:
    """Unless the fault is `lasting`, the same file is worth another try.

    With a traceback in `bug`, the fault is ours and says nothing about the file.
    """

    reason: str
    lasting: bool = True
    bug: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> Self:
        """Raises again a full disk or a model's fault, which would fail every job."""
        if isinstance(error, VideoError | InputError):
            return cls(str(error), not isinstance(error, UnreadableError))
        if isinstance(error, MemoryError):
            return cls("there was not enough memory for it", lasting=False)
        if isinstance(error, OSError) and error.errno not in _NO_ROOM:
            return cls(f"{error.strerror or error}; left for the next run", lasting=False)
        if isinstance(error, OSError | GtpSearchError):
            raise error
        trace = "".join(traceback.format_exception(error))
        return cls(f"a bug in gtpsearch ({error!r}); left for the next run", False, trace)


@dataclass(frozen=True)
class Stopped:
    """A fault that is not one file's, and would fail every other job too."""

    reason: str


@dataclass(frozen=True)
class Resized:
    """How many jobs Ray's nodes can now run at once."""

    slots: int


Outcome = Identified | Analysed | Failed
Event = Advanced | Outcome


@dataclass(frozen=True)
class News:
    """An event of the job that has this folder."""

    folder: Path
    event: Event
