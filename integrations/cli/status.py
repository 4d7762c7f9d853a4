"""`gtpsearch status`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from rich import filesize

from gtpsearch.gtp.timeline import clock
from gtpsearch.integrations.cli.machine import machine, machine_rows
from gtpsearch.integrations.cli.options import JsonOption, StoreOption
from gtpsearch.integrations.cli.terminal import show, show_json, show_table, tell
from gtpsearch.integrations.reports.display import counted

if TYPE_CHECKING:
    from gtpsearch.indexer.status import Status

_MAX_LISTED = 20


def command(
    store: StoreOption = None,
    as_json: JsonOption = False,
    check: Annotated[
        bool, typer.Option("--check", help="Read all of it, and fail if any of it is damaged.")
    ] = False,
) -> None:
    """Show what the store holds, and the runtime, device and decoder in use."""
    from gtpsearch.indexer.status import status
    from gtpsearch.indexer.store.reader import Store

    with Store(store) as opened:
        found = status(opened, check=check)
    in_use = machine()
    if as_json:
        show_json(vars(found) | in_use)
    else:
        _show_status(found, in_use)
    if check and found.damaged:
        raise typer.Exit(1)
    if check:
        tell("No damage was found.")


def _show_status(found: "Status", in_use: dict[str, str]) -> None:
    rows = {
        "Store": found.store,
        "Proxy videos in": found.blobs,
        "Proxy height": found.proxy_height,
        "Videos": f"{found.videos:,} in {counted(found.files, 'file')}",
        "Footage": f"{clock(found.duration)} in {counted(found.clips, 'clip')}",
        "Size": filesize.decimal(found.size_bytes),
        "Backbone": found.backbone,
        "Head": found.head,
        "Vector index": found.vectors,
        "Format version": found.format_version,
    }
    folders = [
        ("Folder", f"{path}, without {', '.join(exclude)}" if exclude else path)
        for path, exclude in found.folders.items()
    ]
    show_table(["", ""], [*rows.items(), *folders, *machine_rows(in_use)])
    _show_some("searchable, but rough until the full pass of `gtpsearch index`", found.rough)
    _show_some("offline, and still searchable", found.offline)
    _show_some("missing, and searchable until `gtpsearch prune`", found.missing)
    _show_some("failed", [f"{failed.path}: {failed.reason}" for failed in found.failed])
    _show_some("of the store damaged", found.damaged)
    if found.videos_without_shots:
        tell(
            f"No shots are known for {counted(found.videos_without_shots, 'video')}, so thumbnails "
            "may cross cuts. The next `gtpsearch index FOLDER` finds them."
        )
    if found.videos_to_reencode:
        tell(
            f"Another head encoded {counted(found.videos_to_reencode, 'video')}. Queries are "
            "right but slower until the next `gtpsearch index FOLDER`."
        )


def _show_some(state: str, files: Sequence[object]) -> None:
    if files:
        show("")
        show(f"{counted(len(files), 'file')} {state}:")
    for file in files[:_MAX_LISTED]:
        show(f"  {file}")
    if len(files) > _MAX_LISTED:
        show(f"  and {len(files) - _MAX_LISTED:,} more, which --json lists")
