"""`gtpsearch query`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gtpsearch.integrations.cli.export import ENDINGS_HELP, HANDLES_HELP
from gtpsearch.integrations.cli.options import (
    Device,
    DeviceOption,
    JsonOption,
    OpenOption,
    StoreOption,
)
from gtpsearch.integrations.cli.terminal import tell

_TRY_ALL = "--all shows the nearest videos anyway."


class Format(StrEnum):
    mp4 = "mp4"
    webp = "webp"
    gif = "gif"
    poster = "poster"


def _asking(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="What to look for")


def _filter(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Filters")


def _output(name: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="What to write")


def command(
    text: Annotated[
        str | None,
        typer.Argument(
            metavar="TEXT",
            help="What is seen or said. With only filters, the newest videos are listed.",
        ),
    ] = None,
    batch: Annotated[
        Path | None,
        _asking(
            "--batch",
            "FILE",
            'Run many searches instead of TEXT. Each line of the file is {"query": ...}, with '
            'an optional "video".',
        ),
    ] = None,
    image: Annotated[
        Path | None, _asking("--image", "FILE", "An example picture, alone or with TEXT.")
    ] = None,
    like: Annotated[
        str | None,
        _asking("--like", "PATH", "Find more like this indexed video. Give its path or id."),
    ] = None,
    at: Annotated[
        list[str] | None,
        _asking("--at", "TIME", "Use only this time of the --like video, as in 1:30."),
    ] = None,
    not_: Annotated[
        list[str] | None, _asking("--not", "TEXT", "Rank videos and clips lower if they show this.")
    ] = None,
    video: Annotated[
        str | None,
        _asking("--video", "PATH", "Search only inside this video, and give its thumbnail."),
    ] = None,
    folder: Annotated[str | None, _filter("DIR", "In this folder, or below it.")] = None,
    since: Annotated[
        str | None, _filter("DATE", "Recorded in or after this year, month or day, as in 2019-07.")
    ] = None,
    until: Annotated[
        str | None, _filter("DATE", "Recorded in or before this year, month or day.")
    ] = None,
    min_duration: Annotated[
        str | None, _filter("TIME", "At least this long, as in 90s, 5min or 1:30.")
    ] = None,
    max_duration: Annotated[str | None, _filter("TIME", "At most this long.")] = None,
    min_resolution: Annotated[
        str | None, _filter("LINES", "At least this resolution, as in 720p or 4k.")
    ] = None,
    max_resolution: Annotated[str | None, _filter("LINES", "At most this resolution.")] = None,
    store: StoreOption = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="At most this many videos.")] = 10,
    all: Annotated[
        bool, typer.Option("--all", help="Also show poor matches, which score under 0.5.")
    ] = False,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None,
        _output(
            "--out", "The folder for the thumbnails and the results page. Default: a cache.", "DIR"
        ),
    ] = None,
    no_render: Annotated[
        bool, _output("--no-render", "Write no thumbnails and no results page.")
    ] = False,
    format: Annotated[
        Format, _output("--format", "The thumbnails' format. poster is one JPEG.")
    ] = Format.mp4,
    length: Annotated[
        str | None, _output("--length", "The longest that a thumbnail may be, as in 4s.", "TIME")
    ] = None,
    height: Annotated[
        int | None,
        _output(
            "--height",
            "The thumbnails' height in pixels. Default: that of the store's small copy.",
            "N",
        ),
    ] = None,
    moments: Annotated[
        bool,
        _output(
            "--moments",
            "List every range that matches. --from-source, --timeline, --export and --collect "
            "then use those ranges.",
        ),
    ] = False,
    from_source: Annotated[
        bool,
        _output(
            "--from-source",
            "Cut the thumbnails from the original files, at full size and with sound.",
        ),
    ] = False,
    timeline: Annotated[
        Path | None,
        _output(
            "--timeline",
            "Write the results as a timeline for a video editor: .otio, .fcpxml or .edl.",
            "FILE",
        ),
    ] = None,
    export: Annotated[
        Path | None, _output("--export", f"Export the results here. {ENDINGS_HELP}", "FILE")
    ] = None,
    handles: Annotated[str | None, _output("--handles", HANDLES_HELP, "TIME")] = None,
    collect: Annotated[
        str | None, _output("--collect", "Add the results' cuts to this collection.", "NAME")
    ] = None,
    explain: Annotated[
        bool,
        _output(
            "--explain", "Say why these clips were picked, and draw heat maps on the results page."
        ),
    ] = False,
    open_page: OpenOption = False,
    head: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Pick clips with this trained head, for this query only."
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help='Use the vector index on this search server, or "faiss" for the local one, for '
            "this query only.",
        ),
    ] = None,
    device: DeviceOption = Device.auto,
) -> None:
    """Find videos, and give each a thumbnail of the clips that show what you asked for."""
    from gtpsearch.indexer.store.filters import Filters
    from gtpsearch.integrations.cli.query.batch import answers, read_questions
    from gtpsearch.integrations.cli.query.keeper import Keeper
    from gtpsearch.integrations.cli.query.output import Printer

    output = Printer(
        as_json, out, not no_render, format.value, from_source, open_page, height, explain
    )
    keeper = Keeper(store, collect, export, timeline, handles)
    filters = Filters(
        folder=folder,
        since=since,
        until=until,
        min_duration=min_duration,
        max_duration=max_duration,
        min_resolution=min_resolution,
        max_resolution=max_resolution,
    )
    example = image or like
    lists = filters != Filters() and not (not_ or video)
    questions = read_questions(text, batch, video, store, needs_text=not (example or lists))
    keeper.check()

    from gtpsearch.query import Searcher

    asking = {"image": image, "like": like, "at": at or (), "not_": not_ or (), "filters": filters}
    giving = {"k": k, "all": all, "explain": explain, "moments": moments, "length": length}
    with Searcher(store, head=head, vectors=vectors, device=device.value) as searcher:
        for question, results in answers(searcher, questions, **asking, **giving):
            title = question.query or (f"like {example}" if example else "The newest videos")
            output.add(searcher, question.query, title, results, announce=batch is not None)
            keeper.add(results)
            if not results and (question.query or example):
                advice = "No other video passes the filters." if all else _TRY_ALL
                tell(f'No match for "{title}". {advice}')
            elif not results:
                tell("No video passes the filters.")
    output.finish()
    keeper.finish()
