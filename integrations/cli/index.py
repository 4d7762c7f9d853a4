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
            help='Index the videos in these JSON lines of {"id", "url"}, and keep their ids. '
            "With --url-field, it is a search index, as in http://localhost:9200/INDEX.",
        ),
    ] = None,
    url_field: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="For --manifest URL: the field with a video's address."),
    ] = None,
    id_field: Annotated[
        str, typer.Option(metavar="FIELD", help="For --manifest URL: the field with its id.")
    ] = "_id",
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN",
            help="Let redirects and playlists lead here too, as in https://*.example.com.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help='Leave out files and folders, as in "*.gif" or raw.'),
    ] = None,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Stop once all is searchable, with stills as thumbnails."),
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and index files as they arrive.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try again whatever failed before.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Also repair what only `status --check` finds.")
    ] = False,
    subtitle_encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For subtitle files that are not Unicode, as in cp1252."),
    ] = None,
    transcribe: Annotated[
        bool, typer.Option("--transcribe", help="Make speech searchable. Needs the speech extra.")
    ] = False,
    speech_model: Annotated[
        str, typer.Option(metavar="NAME", help="For --transcribe: Whisper's hub name or folder.")
    ] = SPEECH_MODEL,
    exact: Annotated[
        bool,
        typer.Option(
            "--exact",
            help="Embed every clip in float32, at a third of the speed. Files that were indexed "
            "without it are computed again.",
        ),
    ] = False,
    stall_seconds: Annotated[
        float, typer.Option(metavar="S", help="A decoder that is silent this long fails its file.")
    ] = 120,
    proxy_height: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="From now on, the short side of the small copies that thumbnails are cut from. "
            "Those under PATH are made again. At first it is 240.",
        ),
    ] = None,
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
    blobs: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Where a new store keeps its proxy videos, such as s3://."
        ),
    ] = None,
    ray_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Compute on this Ray cluster.")
    ] = None,
    device: DeviceOption = Device.auto,
) -> None:
    """Add videos to the store. Only what is missing is computed.

    Without PATH or --manifest, it brings all that the store has been given up to date.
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
