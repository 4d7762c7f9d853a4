"""`gtpsearch index`."""

from pathlib import Path
from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.options import StoreOption
from gtpsearch.integrations.cli.terminal import progress_bar, show, tell
from gtpsearch.integrations.display import counted


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="Video files, and folders to walk recursively."),
    ] = None,
    store: StoreOption = None,
    head: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Make this the store's head, and re-encode its videos without decoding them. "
            '"shipped" goes back to the one in the package.',
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help='From now on, keep the vector index on this search server, or in "faiss".',
        ),
    ] = None,
) -> None:
    """Add videos to the store. Unchanged files are not computed again."""
    if not paths and head is None and vectors is None:
        raise InputError("Name a folder or a video to index, as in `gtpsearch index videos/`.")
    from gtpsearch.indexer import index

    with progress_bar() as update:
        try:
            report = index(
                paths or [],
                store=store,
                head=head,
                vectors=vectors,
                on_progress=lambda progress: update("Indexing", progress.done, progress.total),
            )
        except KeyboardInterrupt:
            tell("Interrupted. Finished videos are kept for the next run.")
            raise
    if paths:
        if not (report.indexed or report.unchanged or report.skipped):
            tell("No video files were found. Name a file outright if its suffix is unusual.")
        show(
            f"Indexed {counted(report.indexed, 'file')}; {report.unchanged:,} unchanged, "
            f"{len(report.skipped):,} skipped."
        )
    if report.reencoded or head is not None:
        show(f"Re-encoded {counted(report.reencoded, 'video')} for the store's head.")
    if vectors is not None:
        show(f"The vector index ({vectors}) is up to date.")
