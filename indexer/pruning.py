"""`prune`: take videos out of a store. Source files are only ever looked at."""

from collections.abc import Iterable, Sequence

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.report import PruneReport
from gtpsearch.indexer.sources.files import Absent, absent_files
from gtpsearch.indexer.sources.locations import (
    Location,
    Named,
    StrPath,
    is_reachable,
    is_under,
    locate_all,
)
from gtpsearch.indexer.sources.survey import absent_from_the_web
from gtpsearch.indexer.store.paths import as_stored
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import open_vector_index


def prune(
    paths: "Named | Iterable[Named] | None" = None,
    *,
    store: StrPath | None = None,
    offline: bool = False,
    dry_run: bool = False,
) -> PruneReport:
    """Remove videos from a store. The original files are never changed or deleted.

    A video's features, proxy video and thumbnails are deleted once the store has no other copy of
    its file.

    - `paths`: one or more files, folders or addresses. Everything under them is removed, whether or
      not it still exists. Without `paths`, only files that have gone missing are removed. A video
      on the web counts as missing only if its server says that it is gone.
    - `store`: the store's folder, or its `postgresql://` URL. The default is `GTPSEARCH_STORE`, or
      else a folder in your user's data folder.
    - `offline`: without `paths`, also remove files whose drive seems to be unplugged.
    - `dry_run`: only report what would be removed.

    Returns a `PruneReport`.

    Raises `InputError` if the store has nothing under one of the `paths`, and then removes nothing.
    Raises `StoreError` if the store is missing or damaged, or another process is indexing or
    pruning it.
    """
    roots = None if paths is None else locate_all(paths)
    with Store(store) as opened:
        roots = roots and as_stored(opened, roots)
        if dry_run:
            return _plan(opened, roots, offline)
    # A server that is down stops us in time.
    with open_writer(store) as writer, open_vector_index(writer.store) as vector_index:
        report = _plan(writer.store, roots, offline)
        writer.forget(report.files)
        writer.forget_folders(_folders_under(writer.store, roots or ()))
        writer.drop_unlinked()
        writer.drop_stray_proxy_videos()
        writer.drop_uploads()
        vector_index.sync()
    return report


def _folders_under(store: Store, roots: Sequence[Location]) -> list[Location]:
    wanted = set(roots)
    return [folder for folder in store.remembered_folders() if is_under(folder, wanted)]


def _plan(store: Store, roots: Sequence[Location] | None, offline: bool) -> PruneReport:
    sources, failed = store.source_files(), store.failures()
    kept_offline = 0
    if roots is None:
        here, web = absent_files(sources), absent_from_the_web(sources)
        absent = Absent(here.missing + web.missing, here.offline + web.offline)
        gone = {*absent.missing, *(absent.offline if offline else ())}
        unindexed = failed.keys() - {source.path for source in sources}
        gone.update(path for path in unindexed if not is_reachable(path))
        kept_offline = 0 if offline else len(absent.offline)
    else:
        wanted = set(roots)
        gone = {p for p in (*(s.path for s in sources), *failed) if is_under(p, wanted)}
        known = [*gone, *_folders_under(store, roots)]
        if unknown := wanted.difference(known, *(path.parents for path in known)):
            raise InputError(
                f"The store has no file under {min(map(str, unknown))}. Nothing was removed."
            )
    kept = {video for source, video in sources.items() if source.path not in gone}
    return PruneReport(sorted(gone, key=str), len(set(sources.values()) - kept), kept_offline)
