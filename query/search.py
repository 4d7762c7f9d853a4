"""One search, as the CLI, the server and programs all hand it to the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.timeline import clip_at, seconds_of
from gtpsearch.indexer.filters import Filters
from gtpsearch.indexer.store import Video
from gtpsearch.query.pictures import Example
from gtpsearch.query.ranking import MAX_RESULTS

MAX_UNWANTED = 8


@dataclass(frozen=True)
class Search:
    """The results from `offset` to `k`, or with a `video`, just that one.

    An example is an `image`, or the video to be `like`: whole, or `at` some times.
    """

    query: str | None
    k: int = 10
    offset: int = 0
    video: Video | None = None
    all: bool = False
    image: Example | None = None
    like: Video | None = None
    at: Sequence[float | str] = ()
    not_: Sequence[str] = ()
    filters: Filters = field(default_factory=Filters)
    explain: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.k <= MAX_RESULTS:
            raise InputError(f"k is {self.k}; it must be from 1 to {MAX_RESULTS}.")
        if self.image is not None and self.like is not None:
            raise InputError("Give one example: an image, or a video to be like.")
        if self.query is None and self.image is None and self.like is None:
            raise InputError("Give a sentence, an image, or a video to be like.")
        if self.at and self.like is None:
            raise InputError('"at" is a time in the video to be like, and there is none.')
        if len(self.not_) > MAX_UNWANTED:
            raise InputError(f'There are {len(self.not_)} of "not"; the limit is {MAX_UNWANTED}.')
        for text in self.texts:
            clean_sentence(text)
        self.like_clips()

    @property
    def texts(self) -> list[str]:
        return [*([] if self.query is None else [self.query]), *self.not_]

    def like_clips(self) -> list[int]:
        return [
            clip_at(_seconds(time), self.like.duration_seconds) for time in self.at if self.like
        ]


def _seconds(time: float | str) -> float:
    if (seconds := seconds_of(time) if isinstance(time, str) else time) is None:
        raise InputError(f'"at" is {time!r}. Give a time such as 12.5 or 1:30.')
    return seconds
