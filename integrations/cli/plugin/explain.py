"""`gtpsearch explain`."""

import itertools
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from gtpsearch.gtp.text import read_text
from gtpsearch.gtp.timeline import clock
from gtpsearch.integrations.cli.options import Device, DeviceOption, JsonOption, StoreOption
from gtpsearch.integrations.cli.plugin.proxy import (
    PathMapOption,
    TemplateParameterOption,
    VideoFieldOption,
    folders_by_prefix,
)
from gtpsearch.integrations.cli.terminal import show, show_json, show_table, tell

_NO_HURRY_SECONDS = 600


def command(
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL",
            help="The search to run, as in http://localhost:9200/media/_search?q=dog.",
        ),
    ],
    video_field: VideoFieldOption,
    body: Annotated[
        str,
        typer.Option(
            "--body", "-d", metavar="JSON", help="The search's body, or @FILE as in curl."
        ),
    ] = "",
    path_map: PathMapOption = None,
    template_parameter: TemplateParameterOption = None,
    sentence: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="The sentence to show, instead of the one in the search."
        ),
    ] = None,
    store: StoreOption = None,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Run a search on Elasticsearch or OpenSearch, and say why each hit has a thumbnail or not."""
    folders = folders_by_prefix(path_map)
    body = read_text(Path(body[1:])) if body.startswith("@") else body
    from gtpsearch.gtp.runtimes.devices import resolve_device
    from gtpsearch.integrations.elasticsearch.enricher import Enricher
    from gtpsearch.integrations.elasticsearch.explain.advice import Adviser
    from gtpsearch.integrations.elasticsearch.explain.search import explained
    from gtpsearch.integrations.elasticsearch.links import Links
    from gtpsearch.integrations.elasticsearch.path_map import PathMap
    from gtpsearch.integrations.elasticsearch.video_field import VideoField
    from gtpsearch.integrations.http.library import Library

    library = Library(store, resolve_device(device.value))
    enricher = Enricher(
        library,
        VideoField(video_field, PathMap(folders)),
        Links("/", 1),
        budget_seconds=_NO_HURRY_SECONDS,
        template_parameter=template_parameter,
    )
    with closing(enricher):
        rows = list(explained(url, body, sentence, enricher, Adviser(library.store)))
    if as_json:
        show_json({"hits": rows})
        return
    for text, some in itertools.groupby(rows, lambda row: row["sentence"]):
        show(f"Sentence: {text}" if text else "No sentence, so thumbnails show typical clips.")
        show_table(("Hit", "Outcome", "Details"), map(_cells, some))
    tell(f"Thumbnails for {sum('spans' in row for row in rows)} of {len(rows)} hits.")


def _cells(row: dict[str, Any]) -> tuple[object, str, str]:
    if "spans" not in row:
        return row["id"], row["outcome"], row["why"][0].upper() + row["why"][1:]
    times = ", ".join(f"{clock(span['start'])}-{clock(span['end'])}" for span in row["spans"])
    score = f", score {row['score']:.2f}" if "score" in row else ""
    return row["id"], row["outcome"], times + score + (", rough" if "rough" in row else "")
