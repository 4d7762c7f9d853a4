"""`gtpsearch labels`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gtpsearch.integrations.cli.options import StoreOption
from gtpsearch.integrations.cli.terminal import show, tell
from gtpsearch.integrations.reports.display import counted

app = typer.Typer(help="Fill the page's annotation queue, and export it.", no_args_is_help=True)


@app.command()
def queue(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help='JSON Lines of {"query": ..., "video": ...}.')
    ],
    store: StoreOption = None,
) -> None:
    """Queue searches on the page, for people to choose the right clips."""
    from gtpsearch.gtp.text import clean_sentence, read_json_lines, text_field
    from gtpsearch.indexer.sources.locations import relative_to
    from gtpsearch.indexer.store.annotations import Annotations
    from gtpsearch.indexer.store.reader import Store

    with Store(store) as opened:
        rows = read_json_lines(
            file,
            lambda fields: (
                opened.find_video(relative_to(file, text_field(fields, "video"))),
                clean_sentence(text_field(fields, "query")),
            ),
        )
        numbers = {Annotations(opened).add_task(*row).number for row in rows}
    show(f"The queue has the file's {counted(len(numbers), 'task')}.")


@app.command()
def export(store: StoreOption = None) -> None:
    """Print the annotations, as a label file for `train` and `eval`."""
    from gtpsearch.indexer.store.annotations import Annotations
    from gtpsearch.indexer.store.reader import Store

    with Store(store) as opened:
        lines = list(Annotations(opened).export())
    sys.stdout.writelines(lines)
    tell(f"Exported {counted(len(lines), 'annotated task')}.")
