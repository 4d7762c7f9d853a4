"""One search, as the CLI, the server, the hook and `eval` all hand it to the `Searcher`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.timeline import SHORTEST_SPAN_SECONDS, clip_at, seconds_of
from gtpsearch.indexer.store.filters import Filters
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.example import Example

MAX_RESULTS = 1000
MAX_UNWANTED = 8


@dataclass(frozen=True)
class SearchRequest:
    """The results from `offset` to `k`, or with `videos`, just those whatever their scores.

    An example is an `image`, or the video to be `like`: whole, or `at` some times. With no
    sentence and no example, a request is for what is `typical` of its videos, or it is a listing:
    the videos that pass the filters, newest first. To `browse` is to list even without a filter.

    The last three are for `eval`. It ranks `among` some videos, may need no `thumbnails`, and must
    not see people's `corrections`, which may be its very labels.
    """

    query: str | None
    k: int = 10
    offset: int = 0
    videos: Sequence[Video] | None = None
    all: bool = False
    image: Example | None = None
    like: Video | None = None
    at: Sequence[float | str] = ()
    not_: Sequence[str] = ()
    filters: Filters = field(default_factory=Filters)
    explain: bool = False
    moments: bool = False
    length: float | str | None = None
    typical: bool = False
    browse: bool = False
    among: Sequence[Video] | None = None
    thumbnails: bool = True
    corrections: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.k <= MAX_RESULTS + self.offset * self.is_listing:
            raise InputError(f"k is {self.k}; it must be from 1 to {MAX_RESULTS}.")
        if self.image is not None and self.like is not None:
            raise InputError("Give one example: an image, or a video to be like.")
        if not (self._asks_something or self.typical or self.is_listing):
            if self.not_ or self.videos is not None:
                name = "not" if self.not_ else "video"
                raise InputError(f'Give a sentence or an example: "{name}" cannot stand alone.')
            raise InputError("Give a sentence, an image, a video to be like, or a filter.")
        if self.at and self.like is None:
            raise InputError('"at" is a time in the video to be like, and there is none.')
        if len(self.not_) > MAX_UNWANTED:
            raise InputError(f'There are {len(self.not_)} of "not"; the limit is {MAX_UNWANTED}.')
        for text in self.texts:
            clean_sentence(text)
        if not self.seconds >= SHORTEST_SPAN_SECONDS:
            raise InputError(
                f"The length is {self.length!r}. Give a time of at least "
                f"{SHORTEST_SPAN_SECONDS} s, such as 4 or 4s."
            )
        self.like_times()

    @property
    def _asks_something(self) -> bool:
        return not (self.query is None and self.image is None and self.like is None)

    @property
    def is_listing(self) -> bool:
        if self._asks_something or self.typical or self.not_ or self.videos is not None:
            return False
        return self.browse or self.filters != Filters()

    @property
    def seconds(self) -> float:
        """The longest that a thumbnail may be."""
        if isinstance(self.length, str):
            return seconds_of(self.length) or 0
        return math.inf if self.length is None else self.length

    @property
    def texts(self) -> list[str]:
        return [*([] if self.query is None else [self.query]), *self.not_]

    @property
    def is_plain(self) -> bool:
        """Whether it is a sentence and nothing else, as people's corrections are for."""
        return self.query is not None and not (self.image or self.like or self.not_)

    def like_times(self) -> list[tuple[float, int]]:
        """Each with its clip."""
        times = map(seconds_at, self.at)
        return [(time, clip_at(time, self.like.duration_seconds)) for time in times if self.like]


def seconds_at(time: float | str, name: str = "at") -> float:
    if (seconds := seconds_of(time) if isinstance(time, str) else time) is None:
        raise InputError(f'"{name}" is {time!r}. Give a time such as 12.5 or 1:30.')
    return seconds
