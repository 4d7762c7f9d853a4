"""One HTML file that holds its thumbnails, so that it can be moved or sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gtpsearch.integrations.reports.pages import data_url, write_page

if TYPE_CHECKING:
    from gtpsearch.query import Result

MAX_THUMBNAILS = 200
"""Past this, a page grows too large for a browser to open."""


@dataclass(frozen=True)
class Section:
    """Each result with the data URLs of its thumbnail and of any explanation."""

    title: str
    results: Sequence[tuple["Result", str | None, str | None]]


class ResultsPage:
    def __init__(self) -> None:
        self._sections: list[Section] = []
        self._count = 0

    def add(
        self,
        title: str,
        results: Sequence["Result"],
        thumbnails: Sequence[Path | None],
        explanations: Sequence[Path | None],
    ) -> None:
        if (room := MAX_THUMBNAILS - self._count) > 0:
            # Read now: by the end of a long batch, the cache may have dropped these files.
            rows = zip(results[:room], map(_url, thumbnails), map(_url, explanations), strict=False)
            self._sections.append(Section(title, list(rows)))
        self._count += len(results)

    def write(self, path: Path) -> None:
        left_out = max(0, self._count - MAX_THUMBNAILS)
        write_page("results.html", path, sections=self._sections, left_out=left_out)


def _url(path: Path | None) -> str | None:
    from gtpsearch.query.render.thumbnails import MEDIA_TYPES

    return None if path is None else data_url(path.read_bytes(), MEDIA_TYPES[path.suffix])
