"""One line of a label file."""

from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "val", "test")
MAX_SECONDS = 10**9


@dataclass(frozen=True)
class Label:
    """Videos of one `source` were cut from the same footage.

    A `query` describes the `interval` of the video, or the clips of people's `thumbnails`. With
    both, the thumbnails were chosen from that interval alone, and count from its start; only then
    may the `video` be unknown. With neither, it is a search that should find the video. `captions`
    describe the whole of a short video, and are some of `all_captions`.
    """

    video: Path | str | None
    source: str
    split: str | None
    query: str | None = None
    interval: tuple[float, float] | None = None
    captions: tuple[str, ...] = ()
    thumbnails: tuple[list[int], ...] = ()
    all_captions: tuple[str, ...] = ()

    @property
    def sentences(self) -> tuple[str, ...]:
        return self.captions if self.query is None else (self.query,)
