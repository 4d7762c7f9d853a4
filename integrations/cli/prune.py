"""`gtpsearch prune`."""

from typing import Annotated

import typer

from gtpsearch.integrations.cli.options import StoreOption
from gtpsearch.integrations.cli.terminal import show, tell
from gtpsearch.integrations.reports.display import counted


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH...]",
            help="Remove every video under these paths, even if its file still exists.",
        ),
    ] = None,
    store: StoreOption = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Also remove videos on unplugged drives.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list what would be removed.")
    ] = False,
) -> None:
    """Remove missing videos from the store. Source files are never touched."""
    from gtpsearch.indexer import prune

    report = prune(paths or None, store=store, offline=offline, dry_run=dry_run)
    for path in report.files:
        show(str(path))
    show(
        f"{'Would remove' if dry_run else 'Removed'} {counted(len(report.files), 'path')} and "
        f"{counted(report.videos, 'video')} from the store."
    )
    if report.offline:
        tell(
            f"Kept {counted(report.offline, 'offline file')}: the whole folder's videos are gone, "
            "as with an unplugged drive. `gtpsearch prune PATH` or --offline removes them."
        )
