"""What every kind of analysis provides, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.speech import Word
from gtpsearch.indexer.media.pixels import Pixels
from gtpsearch.indexer.media.sound import Samples
from gtpsearch.indexer.outputs import OUR_CODE, Output
from gtpsearch.indexer.sources.locations import Location

if TYPE_CHECKING:
    from gtpsearch.indexer.store.reader import Video

Steps = Generator[float, None, Output]
"""Yields the share that is done, often enough to show that it has not stalled."""


class Models(Protocol):
    batches_in_flight: int

    def embed(self, pictures: Pixels) -> Callable[[], Halves]:
        """Start on a batch of pictures. The function returned waits for their features."""

    def encode(self, features: Halves) -> Halves:
        """The head's encodings of one window of features."""

    def transcribe(self, samples: Samples) -> Callable[[], list[Word] | None]:
        """Start on some sound. The function returned waits a moment for its words."""


class Reads(Enum):
    SOURCE = auto()
    """The video's file. It runs on Ray, for the videos under the paths that `index` was given."""
    FEATURES = auto()
    """FEATURES_FILE. It runs whenever features are computed, and alone for any stored video."""
    SIDE_FILE = auto()
    """A file beside the video's. It runs in the indexer's own process, once for each such file."""


@dataclass(frozen=True)
class Work:
    """`input` is a local file with what the analysis reads, and `folder` is for its files.

    `duration_seconds` is 0 for a video that is not stored yet. `stills` has the features of the
    quick pass, by the millisecond of their frames. A side file lies `beside` its video's file.
    """

    input: Path
    folder: Path
    models: Models
    duration_seconds: float
    stills: Mapping[int, Halves] = field(default_factory=dict)
    beside: "Location | None" = None

    def feature_at(self, seconds: float) -> Halves | None:
        return self.stills.get(round(1000 * seconds))


class Analysis(ABC):
    """Something that is computed for each video. It travels to Ray's workers as a pickle.

    Raise `revision` when a change should reach the videos that are already stored.
    """

    kind: ClassVar[str]
    revision: ClassVar[int] = 1
    reads: ClassVar[Reads] = Reads.SOURCE
    suffixes: ClassVar[Set[str]] = frozenset()
    """Of the side files that it reads."""
    failure_prefix: ClassVar[str] = ""
    """Tells the user what a stored video goes without."""
    comes_with: ClassVar[str | None] = None
    """The kind whose work also gives this one. It runs exactly when that does."""
    skips_rough: ClassVar[bool] = False
    """Whether it leaves alone the videos that have had only the quick pass."""

    maker: str = OUR_CODE

    @property
    def accepted_makers(self) -> Collection[str]:
        """Whose output need not be computed again."""
        return [self.maker]

    def accepts(self, maker: str) -> bool:
        return maker in self.accepted_makers

    @property
    def from_proxy(self) -> "Analysis | None":
        """The same from the proxy video. With one, indexing any path reaches all videos."""
        return None

    def applies_to(self, video: "Video") -> bool:
        return True

    @abstractmethod
    def compute(self, work: Work) -> Steps:
        """Raises VideoError or InputError if the fault is in the input."""
