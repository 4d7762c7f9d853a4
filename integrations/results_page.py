"""One HTML file that holds its thumbnails, so that it can be moved or sent."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gtpsearch.gtp.files import replacing
from gtpsearch.integrations.display import clock, printable, spans
from gtpsearch.query import Result

MAX_THUMBNAILS = 200
"""Past this, a page grows too large for a browser to open."""

_MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".webp": "image/webp",
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
}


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
            urls = map(_data_url, thumbnails[:room])
            self._sections.append(Section(query, list(zip(results, urls, strict=False))))
        self._count += len(results)

    def write(self, path: Path) -> None:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.filters.update(clock=clock, spans=spans, printable=printable)
        html = environment.get_template("results.html").stream(
            sections=self._sections, left_out=max(0, self._count - MAX_THUMBNAILS)
        )
        with replacing(path) as partial:
            html.dump(str(partial), "utf-8")


def _data_url(path: Path) -> str:
    return f"data:{_MEDIA_TYPES[path.suffix]};base64,{base64.b64encode(path.read_bytes()).decode()}"
