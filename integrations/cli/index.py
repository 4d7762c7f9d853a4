"""`gtpsearch index`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.speech import SPEECH_MODEL
from gtpsearch.gtp.timeline import clock
from gtpsearch.indexer.report import IndexProgress, OnProgress
from gtpsearch.indexer.sources.web.spelling import is_web
from gtpsearch.integrations.cli.options import Device, DeviceOption, StoreOption
from gtpsearch.integrations.cli.terminal import progress_bar, show, tell
from gtpsearch.integrations.reports.display import counted


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH...",
            help="Video files and folders, here or at addresses such as s3:// and https://.",
        ),
    ] = None,
    store: StoreOption = None,
    manifest: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|URL",
            help='Index the videos listed in this file of JSON lines, each {"id": ..., "url": '
            "...}, and remember their ids. With --url-field, read the list from a search "
            "index instead, as in http://localhost:9200/INDEX.",
        ),
    ] = None,
    url_field: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="For --manifest URL: the field with a video's address."),
    ] = None,
    id_field: Annotated[
        str, typer.Option(metavar="FIELD", help="For --manifest URL: the field with a video's id.")
    ] = "_id",
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN",
            help="Also follow redirects and playlists to this site, as in https://*.example.com.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help='Leave out files and folders, as in "*.gif" or raw.'),
    ] = None,
    quick: Annotated[
        bool,
        typer.Option(
            "--quick",
            help="Stop after the quick pass. Videos are then searchable, but their thumbnails are "
            "still pictures.",
        ),
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and index files as they arrive.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try again whatever failed before.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Read the whole store first, and repair the damage that `status --check` reports.",
        ),
    ] = False,
    subtitle_encoding: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The encoding of subtitle files that are not Unicode, as in cp1252.",
        ),
    ] = None,
    transcribe: Annotated[
        bool, typer.Option("--transcribe", help="Make speech searchable. Needs the speech extra.")
    ] = False,
    speech_model: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="For --transcribe: a Whisper model's Hugging Face name, or its folder.",
        ),
    ] = SPEECH_MODEL,
    exact: Annotated[
        bool,
        typer.Option(
            "--exact",
            help="Turn off the shortcuts that save time, such as int8 arithmetic. It runs at a "
            "third of the speed. Files that were indexed without it are computed again.",
        ),
    ] = False,
    stall_seconds: Annotated[
        float,
        typer.Option(
            metavar="S", help="Skip a file if decoding it makes no progress for this long."
        ),
    ] = 120,
    proxy_height: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The short side, in pixels, of the small copies that thumbnails are cut from. It "
            "is 240 in a new store. The store remembers it, and the copies of videos under "
            "PATH are made again.",
        ),
    ] = None,
    head: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="From now on, use this trained head (the network that picks a thumbnail's clips). "
            'No video is decoded again. "shipped" goes back to the one in the package.',
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="From now on, keep the vector index on this Elasticsearch or OpenSearch server. "
            '"faiss" goes back to local files.',
        ),
    ] = None,
    blobs: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Where a new store keeps its small copies of the videos, as in s3://bucket/folder.",
        ),
    ] = None,
    ray_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Compute on this Ray cluster.")
    ] = None,
    device: DeviceOption = Device.auto,
) -> None:
    """Add videos to the store. Only what is missing is computed.

    Without PATH or --manifest, it updates every folder and file that was indexed before.
    """
    if speech_model != SPEECH_MODEL and not transcribe:
        raise InputError("--speech-model has no effect without --transcribe.")
    if watch and (manifest is not None or allow_origin):
        raise InputError("--watch follows folders, so it takes no --manifest or --allow-origin.")
    listed = _listed(manifest, url_field, id_field)
    from gtpsearch.indexer import index

    run = partial(
        index,
        store=store,
        proxy_height=proxy_height,
        head=head,
        vectors=vectors,
        blobs=blobs,
        check=check,
        device=device.value,
    )
    if watch:
        from gtpsearch.indexer.jobs.options import Options
        from gtpsearch.indexer.watching.watcher import Watcher, folders_to_watch

        roots = folders_to_watch(store, paths or None, exclude or [])
        speech = speech_model if transcribe else None
        options = Options(
            device.value, exact, stall_seconds, ray_address, speech, subtitle_encoding
        )
        watcher = Watcher(
            store, roots, options, quick=quick, retry_failed=retry_failed, reporting=_progress
        )
        run([])
        tell(f"Watching {', '.join(map(str, roots.patterns))}. Ctrl-C stops it.")
        watcher.run()
        raise typer.Exit(1)  # It has logged why it ended.
    only_settings = not paths and manifest is None and (head is not None or vectors is not None)
    with _progress() as on_progress:
        try:
            report = run(
                paths or ([] if only_settings else None),
                exclude=exclude or [],
                retry_failed=retry_failed,
                transcribe=transcribe,
                speech_model=speech_model,
                exact=exact,
                stall_seconds=stall_seconds,
                ray_address=ray_address,
                on_progress=on_progress,
                quick=quick,
                manifest=listed,
                allow_origin=allow_origin or [],
                subtitle_encoding=subtitle_encoding,
            )
        except KeyboardInterrupt:
            tell("Interrupted. Finished videos are kept for the next run.")
            raise
    if not only_settings:
        if paths and not (report.indexed or report.unchanged or report.skipped or report.offline):
            tell("No video files were found. Name a file outright if its suffix is unusual.")
        show(
            f"Indexed {counted(report.indexed, 'file')}; {report.unchanged:,} unchanged, "
            f"{len(report.skipped):,} skipped."
        )
    if report.rough:
        tell(f"{counted(report.rough, 'video')} searchable, but rough until `gtpsearch index`.")
    if report.upgraded:
        show(f"Made new shots and proxy videos for {counted(report.upgraded, 'stored video')}.")
    if report.subtitles:
        show(f"Read {counted(report.subtitles, 'subtitle file')}.")
    if transcribe:
        show(f"Transcribed {counted(report.transcribed, 'video')}.")
    if report.offline:
        tell(f"{counted(report.offline, 'file')} offline, and still searchable.")
    if report.missing:
        tell(f"{counted(report.missing, 'file')} missing, and searchable until `gtpsearch prune`.")
    if report.reencoded or head is not None:
        show(f"Re-encoded {counted(report.reencoded, 'video')} for the store's head.")
    if vectors is not None:
        show(f"The vector index ({vectors}) is up to date.")


def _listed(
    manifest: str | None, url_field: str | None, id_field: str
) -> str | Iterator[tuple[str, str]] | None:
    if url_field is None and id_field == "_id":
        return manifest
    if url_field is None or not is_web(manifest or ""):
        raise InputError(
            "To read the list from a search index, give both --manifest "
            "http://HOST:9200/INDEX and --url-field FIELD."
        )
    from gtpsearch.integrations.elasticsearch.listing import listed_videos

    return listed_videos(str(manifest), url_field, id_field)


@contextmanager
def _progress() -> Iterator[OnProgress]:
    def show_now(now: IndexProgress) -> None:
        name = "Quick pass" if now.quick else "Full pass" if now.stage == "indexing" else "Speech"
        parts, seconds = [f"{int(now.done):,}/{counted(now.total, 'file')}"], now.total_seconds
        if seconds:
            parts.append(f"{clock(now.done_seconds)} of {clock(seconds)} footage")
        if now.seconds_left:
            parts.append(f"{clock(now.seconds_left)} left")
        done, total = (now.done_seconds, seconds) if seconds else (now.done, now.total)
        update(name, done, total, ", ".join(parts))

    with progress_bar() as update:
        yield show_now
