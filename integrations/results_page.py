"""One HTML file that holds its thumbnails, so that it can be moved or sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.integrations.pages import data_url, write_page
from gtpsearch.query import Result
from gtpsearch.query.render import MEDIA_TYPES

MAX_THUMBNAILS = 200
"""Past this, a page grows too large for a browser to open."""


@dataclass(frozen=True)
class Section:
    query: str
    results: Sequence[tuple[Result, str]]


class ResultsPage:
    def __init__(self) -> None:
        self._sections: list[Section] = []
        self._count = 0

    def add(self, query: str, results: Sequence[Result], thumbnails: Sequence[Path]) -> None:
        if (room := MAX_THUMBNAILS - self._count) > 0:
            # Read now: by the end of a long batch, the cache may have dropped these files.
            urls = (data_url(p.read_bytes(), MEDIA_TYPES[p.suffix]) for p in thumbnails[:room])
            self._sections.append(Section(query, list(zip(results, urls, strict=False))))
        self._count += len(results)

    def write(self, path: Path) -> None:
        left_out = max(0, self._count - MAX_THUMBNAILS)
        write_page("results.html", path, sections=self._sections, left_out=left_out)
