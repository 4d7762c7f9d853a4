"""`gtpsearch summarize`."""

from pathlib import Path
from typing import Annotated

import typer

from gtpsearch.gtp.summary.request import Length, concepts_of
from gtpsearch.gtp.timeline import clock
from gtpsearch.integrations.cli.options import (
    Device,
    DeviceOption,
    JsonOption,
    OpenOption,
    StoreOption,
)
from gtpsearch.integrations.cli.terminal import announce_page, show, show_json, show_table, tell
from gtpsearch.integrations.reports.display import findings


def command(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video in the store.")],
    query: Annotated[
        str | None,
        typer.Argument(metavar="[QUERY]", help='Concepts, as in "dog, coffee", or a sentence.'),
    ] = None,
    length: Annotated[
        str | None,
        typer.Option(
            metavar="2%|90s",
            help="At most this long: a share of the video, or a time. Default: 2%, or 10 s if that "
            "is more.",
        ),
    ] = None,
    from_source: Annotated[
        bool, typer.Option("--from-source", help="Cut the original, at full size and with sound.")
    ] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the summary and its storyboard page. Default: a cache.",
        ),
    ] = None,
    open_page: OpenOption = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Cut a long video down to what a query asks for, and what tells its story."""
    concepts_of(query)  # Both fail before a model loads.
    Length.of(length)

    from gtpsearch.integrations.reports.storyboard import write_storyboard
    from gtpsearch.query import Searcher

    with Searcher(store, device=device.value) as searcher:
        summary = searcher.summarize(video, query, length=length)
        movie = searcher.render_summary(summary, out=out, from_source=from_source)
    page = write_storyboard(summary, movie)
    if as_json:
        concepts = [{"name": c.name, "found": c.found} for c in summary.concepts]
        show_json({**vars(summary), "concepts": concepts, "summary": movie, "storyboard": page})
    else:
        rows = (
            [clock(c.at), f"{clock(c.start)}-{clock(c.end)}", ", ".join(c.concepts)]
            for c in summary.chapters
        )
        show_table(["At", "From", "Shows"], rows)
        show(f"Summary: {movie}")
    if summary.concepts:
        tell(findings(summary))
    announce_page("Storyboard", page, open_page)
