"""What `query` prints and writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gtpsearch.gtp.errors import GoneError, InputError, ProxyVideoError
from gtpsearch.gtp.files import absolute, thumbnails_folder
from gtpsearch.gtp.timeline import clock
from gtpsearch.indexer.layout import check_height
from gtpsearch.integrations.cli.terminal import (
    announce_page,
    short_path,
    show,
    show_json,
    show_table,
    tell,
)
from gtpsearch.integrations.reports.display import line_text, score_text, spans_text
from gtpsearch.integrations.reports.results_page import ResultsPage

if TYPE_CHECKING:
    from gtpsearch.query import Result, Searcher


@dataclass
class Printer:
    as_json: bool
    out: Path | None
    renders: bool
    format: str
    from_source: bool
    open_page: bool
    height: int | None
    explain: bool
    _page: ResultsPage = field(default_factory=ResultsPage)

    def __post_init__(self) -> None:
        if not self.renders and (self.open_page or self.from_source or self.height):
            raise InputError("--open, --height and --from-source need what --no-render turns off.")
        check_height(self.height)
        if self.from_source and self.format != "mp4":
            raise InputError(f"--from-source writes MP4, not {self.format}.")

    def add(
        self,
        searcher: "Searcher",
        query: str | None,
        title: str,
        results: Sequence["Result"],
        *,
        announce: bool,
    ) -> None:
        thumbnails: list[Path | None] = [None] * len(results)
        if self.renders:
            rendered = list(self._rendered(searcher, results))
            results, small, explained = zip(*rendered, strict=True) if rendered else ((), (), ())
            self._page.add(title, results, small, explained)
            thumbnails = [self._cut(searcher, r) for r in results] if self.from_source else [*small]
        if self.as_json:
            _show_json(query, results, thumbnails)
        else:
            if announce:
                show(title)
            _show_table(results, thumbnails)
            if self.explain:
                _show_reasons(results)

    def finish(self) -> None:
        if self.renders:
            self._page.write(path := absolute(self.out or thumbnails_folder()) / "results.html")
            announce_page("Results page", path, self.open_page)

    def _rendered(
        self, searcher: "Searcher", results: Sequence["Result"]
    ) -> Iterator[tuple["Result", Path | None, Path | None]]:
        """With its thumbnail and any explanation. One that has just been pruned is left out."""
        for result in results:
            try:
                yield (
                    result,
                    self._small(searcher, result),
                    searcher.render_explanation(result, out=self.out)
                    if result.explanation
                    else None,
                )
            except GoneError:
                pass
            except ProxyVideoError as error:
                tell(f"No thumbnail for {result.path}. {error}")
                yield result, None, None

    def _small(self, searcher: "Searcher", result: "Result") -> Path:
        if self.from_source:  # Then it is only for the page.
            return searcher.render(result)
        return searcher.render(result, out=self.out, format=self.format, height=self.height)

    def _cut(self, searcher: "Searcher", result: "Result") -> Path | None:
        try:
            return searcher.render(result, out=self.out, from_source=True, height=self.height)
        except InputError as error:  # One offline file must not cost the others.
            tell(f"Not cut: {error}")
            return None


def _show_json(
    query: str | None, results: Sequence["Result"], thumbnails: Sequence[Path | None]
) -> None:
    pairs = zip(results, thumbnails, strict=True)
    rows = [result.to_dict() | {"thumbnail": thumbnail} for result, thumbnail in pairs]
    for row in rows:
        del row["relevance"], row["evidence"], row["query"]
        for asked_for in ("explanation", "moments"):
            if row[asked_for] is None:
                del row[asked_for]
    show_json({"query": query, "results": rows})


def _show_table(results: Sequence["Result"], thumbnails: Sequence[Path | None]) -> None:
    columns: dict[str, list[str]] = {
        "#": [str(rank) for rank in range(1, len(results) + 1)],
        "Score": [score_text(r.score) for r in results],
        "Video": [_name(r) for r in results],
        "Duration": [clock(r.duration) for r in results],
        "Clips": [spans_text(r.spans) for r in results],
        "Moments": ["" if r.moments is None else spans_text(r.moments) or "none" for r in results],
        "Words": [line_text(r.line) if r.line else "" for r in results],
        "Thumbnail": [path.name if path else "" for path in thumbnails],
    }
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    rows, sure = list(zip(*filled.values(), strict=True)), sum(r.sure for r in results)
    if sure:
        show_table(filled, rows[:sure])
    elif rows:
        show("No sure match.")
    if rows[sure:]:
        show("")
        show("Possible matches:")
        show_table(filled, rows[sure:], style="dim")
    if any(result.rough for result in results):
        tell("Rough videos have had only the quick pass, so their thumbnails are stills.")


def _show_reasons(results: Sequence["Result"]) -> None:
    if results:
        show("")
    for rank, result in enumerate(results, 1):
        show(f"{rank}. {result.why}")


def _name(result: "Result") -> str:
    return short_path(result.path) + " (offline)" * result.offline + " (rough)" * result.rough
