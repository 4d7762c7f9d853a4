"""`gtpsearch query`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.timeline import clock
from gtpsearch.integrations.cli.options import (
    Device,
    DeviceOption,
    JsonOption,
    OpenOption,
    StoreOption,
)
from gtpsearch.integrations.cli.terminal import announce_page, show, show_json, show_table, tell
from gtpsearch.integrations.display import spans

if TYPE_CHECKING:
    from gtpsearch.query import Result


class Format(StrEnum):
    mp4 = "mp4"
    webp = "webp"
    gif = "gif"
    poster = "poster"


def command(
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="What to look for.")] = None,
    batch: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help='JSON Lines of {"query": ..., "video": optional}, in place of TEXT.',
        ),
    ] = None,
    store: StoreOption = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="At most this many videos.")] = 10,
    video: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Skip retrieval and give this video's thumbnail."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Turn off the cut-off, and show poor matches too.")
    ] = False,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the thumbnails and the page. Default: a cache."),
    ] = None,
    no_render: Annotated[
        bool, typer.Option("--no-render", help="Write no thumbnails and no page.")
    ] = False,
    format: Annotated[Format, typer.Option(help="Of the thumbnails.")] = Format.mp4,
    open_page: OpenOption = False,
    head: Annotated[
        str | None, typer.Option(metavar="FILE", help="Use this head, for this query only.")
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(metavar="URL", help='Use this server or "faiss", for this query only.'),
    ] = None,
    device: DeviceOption = Device.auto,
) -> None:
    """Find videos, and give each a thumbnail of the clips that show the sentence."""
    if open_page and no_render:
        raise InputError("--open needs the page, which --no-render turns off.")
    from gtpsearch.integrations.cli.requests import read_requests

    requests = read_requests(text, batch, video, store)

    from gtpsearch.integrations.results_page import ResultsPage
    from gtpsearch.query import Searcher
    from gtpsearch.query.thumbnail_cache import ThumbnailCache

    page = ResultsPage()
    with Searcher(store, head=head, vectors=vectors, device=device.value) as searcher:
        for request in requests:
            results = searcher.search(request.text, k=k, video=request.video, cutoff=not everything)
            thumbnails: Sequence[Path | None] = [None] * len(results)
            if not no_render:
                thumbnails = [searcher.render(r, out=out, format=format) for r in results]
                page.add(request.text, results, thumbnails)
            if as_json:
                _show_json(request.text, results, thumbnails)
            else:
                if batch:
                    show(request.text)
                _show_table(results, thumbnails)
            if not results:
                tell(f'No match for "{request.text}". --all shows the nearest videos anyway.')
    if not no_render:
        path = (out or ThumbnailCache().folder).expanduser().absolute() / "results.html"
        page.write(path)
        announce_page("Results page", path, open_page)


def _show_json(text: str, results: Sequence["Result"], thumbnails: Sequence[Path | None]) -> None:
    rows = [vars(r) | {"thumbnail": t} for r, t in zip(results, thumbnails, strict=True)]
    for row in rows:
        del row["relevance"]
    show_json({"query": text, "results": rows})


def _show_table(results: Sequence["Result"], thumbnails: Sequence[Path | None]) -> None:
    if not results:
        return
    headers = ["#", "Score", "Video", "Length", "Clips", "Thumbnail"][: 6 if thumbnails[0] else 5]
    rows = (
        [rank, f"{r.score:.2f}", _name(r), clock(r.duration), spans(r.clips), t and t.name]
        for rank, (r, t) in enumerate(zip(results, thumbnails, strict=True), 1)
    )
    show_table(headers, (row[: len(headers)] for row in rows))


def _name(result: "Result") -> str:
    path = result.path
    short = path
    if isinstance(path, Path) and path.is_relative_to(Path.cwd()):
        short = path.relative_to(Path.cwd())
    return f"{short} (offline)" if result.offline else str(short)
