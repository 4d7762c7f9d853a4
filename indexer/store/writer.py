"""Change a store. There is one writer at a time, and each change is one transaction."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import sqlalchemy as sa

from gtpsearch.gtp.errors import StoreError
from gtpsearch.gtp.files import delete_unless_open, fingerprint, thumbnails_folder
from gtpsearch.gtp.head.file import SHIPPED, SHIPPED_HEAD
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.layout import UPLOADS_FOLDER, head_name, proxy_video_name
from gtpsearch.indexer.outputs import PROXY_VIDEO_FILE, Record
from gtpsearch.indexer.sources.files import Failure, SourceFile
from gtpsearch.indexer.sources.locations import Location, StrPath, to_bytes
from gtpsearch.indexer.store import names
from gtpsearch.indexer.store.blobs import state_of
from gtpsearch.indexer.store.database import Postgres, open_database
from gtpsearch.indexer.store.pages import videos_with_unread_names
from gtpsearch.indexer.store.reader import IS_HELD, Store, Video, stored_id
from gtpsearch.indexer.store.schema import (
    REMOVALS,
    failures,
    files,
    manifest_ids,
    roots,
    settings,
    videos,
)
from gtpsearch.indexer.store.uploads import Upload
from gtpsearch.indexer.store.video_writer import (
    Outputs,
    forget_analysis,
    write_failure,
    write_outputs,
    write_record,
)
from gtpsearch.indexer.store.words import index as word_index

_VIDEOS_PER_TRANSACTION = 64  # Queries wait for each transaction.


@contextmanager
def open_writer(place: StrPath | None, blobs: "Location | None" = None) -> Iterator["StoreWriter"]:
    """Creates or migrates the store. `blobs` is where a new one keeps its proxy videos."""
    with open_database(place).locked(), Store(place, migrate=True) as store:
        writer = StoreWriter(store, blobs)
        shutil.rmtree(writer.staging.parent, ignore_errors=True)
        try:
            yield writer
        finally:
            shutil.rmtree(writer.staging.parent, ignore_errors=True)


class StoreWriter:
    def __init__(self, store: Store, blobs: "Location | None") -> None:
        self.store = store
        self._transaction = store.database.engine.execution_options(writes=True).begin
        self._place_blobs(blobs)
        self._blobs = store.blobs
        self.staging = store.folder / ".gtpsearch-staging" / uuid.uuid4().hex
        """Where jobs write: on the store's disk, so that a finished proxy video moves by renaming,
        and apart from any job of a killed run that has yet to die."""

    def _place_blobs(self, place: "Location | None") -> None:
        current = self.store.setting("blobs")
        if place is None and not current and isinstance(self.store.database, Postgres):
            raise StoreError(
                "A store on PostgreSQL needs a place for its proxy videos that every node can "
                "reach. Give it once, as in `gtpsearch index --blobs s3://bucket/gtpsearch`."
            )
        if place is not None and str(place) != current:
            if self.store.numbers() or self.store.setting("head") != SHIPPED:
                raise StoreError(
                    f"This store's proxy videos are in {self.store.blobs.root}, and stay there."
                )
            self.set_setting("blobs", str(place))

    def save(
        self,
        video_id: str,
        outputs: Outputs,
        folder: Path,
        sources: Sequence[SourceFile] = (),
        upload: Upload | None = None,
    ) -> None:
        """All of it or none. A video that is new needs `sources`, the files that hold it.

        The outputs' files are in `folder`, or else in an `upload`.
        """
        name = proxy_video_name(video_id)
        if upload:
            upload.fetch_rows(folder)
        if makers := [record for record in outputs if PROXY_VIDEO_FILE in outputs[record].files]:
            state = upload.proxy_state if upload else state_of(folder / PROXY_VIDEO_FILE)
            outputs = {replace(r, state=state) if r in makers else r: outputs[r] for r in outputs}
            if not upload:  # Without its rows it is merely unused, and is replaced next time.
                self._blobs.put(name, folder / PROXY_VIDEO_FILE)
        try:
            with self._transaction() as connection:
                _link(connection, write_outputs(connection, video_id, outputs, folder), sources)
                if upload and makers:  # Last, so that if either fails the video stays as it was.
                    upload.move_proxy_video(name)
        except Exception:  # Most likely the disk is full. If it was the connection, who knows.
            if self.store.video_with_id(video_id) is None:
                self._blobs.delete(name)
            raise

    def fail_analysis(self, video: Video, record: Record, reason: str) -> None:
        with self._transaction() as connection:
            write_failure(connection, video.number, record, reason)

    def forget_analysis(self, video: int, record: Record) -> None:
        with self._transaction() as connection:
            forget_analysis(connection, video, record)

    def link(self, video: Video, source: SourceFile) -> None:
        """Record that a file holds a video that the store has, and forget where it moved from."""
        moved = [old.path for old in self.store.source_files([video.number]) if source.was(old)]
        with self._transaction() as connection:
            _forget(connection, moved)
            for path in moved:
                ids = manifest_ids.update().filter_by(path=to_bytes(path))
                connection.execute(ids.values(path=to_bytes(source.path)))
            _link(connection, video.number, [source])

    def read_names(self) -> None:
        """Of the files that an older version stored. None of them is opened."""
        for numbers in in_batches(videos_with_unread_names(self.store), _VIDEOS_PER_TRANSACTION):
            some = self.store.source_files(numbers)
            with self._transaction() as connection:
                for source, number in some.items():
                    write_record(connection, number, *names.read_name(source))

    def note_mounts(self, found: Iterable[SourceFile], held: Iterable[SourceFile]) -> None:
        """A file that has not changed may be on another mount than the store knows of."""
        known = {source: source.mount for source in held if not source.is_on_the_web}
        moved = (source for source in found if known.get(source, source.mount) != source.mount)
        if rows := [{"name": to_bytes(s.path), "now": os.fsencode(s.mount)} for s in moved]:
            update = files.update().where(files.c.path == sa.bindparam("name"))
            with self._transaction() as connection:
                connection.execute(update.values(mount=sa.bindparam("now")), rows)

    def forget(self, paths: Iterable[Location]) -> None:
        with self._transaction() as connection:
            _forget(connection, paths, [files, failures, manifest_ids])

    def set_ids(self, listed: Mapping[str, Location]) -> None:
        """Each id leaves any file that it had."""
        paths = {stored_id(name): to_bytes(path) for name, path in listed.items()}
        with self._transaction() as connection:
            known = set(map(tuple, connection.execute(manifest_ids.select()) if paths else ()))
            if rows := [{"id": i, "path": p} for i, p in paths.items() if (i, p) not in known]:
                old = manifest_ids.delete().where(manifest_ids.c.id == sa.bindparam("name"))
                connection.execute(old, [{"name": row["id"]} for row in rows])
                connection.execute(manifest_ids.insert(), rows)

    def remember_folder(self, folder: Location, exclude: Sequence[str]) -> None:
        with self._transaction() as connection:
            _forget(connection, [folder], [roots])
            row = {"path": to_bytes(folder), "exclude": json.dumps(list(exclude))}
            connection.execute(roots.insert().values(row))

    def forget_folders(self, folders: Iterable[Location]) -> None:
        with self._transaction() as connection:
            _forget(connection, folders, [roots])

    def fail_file(self, path: Location, failure: Failure) -> None:
        """A file that was read and is no video holds none now, whatever it held before."""
        with self._transaction() as connection:
            _forget(connection, [path], [failures, files] if failure.lasting else [failures])
            connection.execute(failures.insert().values(path=to_bytes(path), **asdict(failure)))

    def note_unreadable(self, reasons: Mapping[Location, str], found: Iterable[Location]) -> None:
        """They keep any video that they hold. Those `found` are no longer unreadable."""
        passing = failures.delete().where(failures.c.size_bytes.is_(None))
        with self._transaction() as connection:
            connection.execute(passing.where(failures.c.path.in_(list(map(to_bytes, found)))))
            _forget(connection, reasons, [failures])
            if rows := [{"path": to_bytes(p), "reason": reason} for p, reason in reasons.items()]:
                connection.execute(failures.insert(), rows)

    def drop_unlinked(self) -> None:
        """Remove the videos that no file holds, with their proxy videos and cached thumbnails."""
        with self.store.connect() as connection:
            ids = connection.scalars(sa.select(videos.c.id).where(~IS_HELD)).all()
        for some in in_batches(ids, _VIDEOS_PER_TRANSACTION):
            with self._transaction() as connection:
                connection.execute(videos.delete().where(videos.c.id.in_(some)))
                connection.execute(settings.delete().filter_by(name=REMOVALS))
                connection.execute(settings.insert().values(name=REMOVALS, value=uuid.uuid4().hex))
        for video_id in ids:
            self._blobs.delete(proxy_video_name(video_id))
        dropped = set(ids)
        for path in thumbnails_folder().glob("*-*") if dropped else ():
            if path.name.partition("-")[0] in dropped:
                delete_unless_open(path)

    def drop_stray_proxy_videos(self) -> None:
        """A run that is killed between a proxy video and its rows leaves one."""
        ids = {video.id for video in self.store.videos().values()}
        for video_id in self._blobs.proxy_video_sizes().keys() - ids:
            self._blobs.delete(proxy_video_name(video_id))

    def drop_uploads(self) -> None:
        """Those of killed runs and of lost workers. No job may be running."""
        if self._blobs.is_shared:
            self._blobs.empty(UPLOADS_FOLDER)

    def rebuild_word_index(self) -> None:
        with self._transaction() as connection:
            word_index.rebuild(connection)

    def set_head(self, path: Path) -> None:
        """The store keeps a copy of any head but the shipped one, so that it stays whole."""
        name = SHIPPED
        if path != SHIPPED_HEAD:
            name = fingerprint(path)
            self.staging.mkdir(parents=True, exist_ok=True)
            self._blobs.put(head_name(name), shutil.copyfile(path, self.staging / "head"))
        self.set_setting("head", name)

    def set_setting(self, name: str, value: str) -> None:
        with self._transaction() as connection:
            connection.execute(settings.update().where(settings.c.name == name).values(value=value))


def _link(connection: sa.Connection, number: int, sources: Sequence[SourceFile]) -> None:
    _forget(connection, [source.path for source in sources])
    for source in sources:
        connection.execute(
            files.insert().values(
                path=to_bytes(source.path),
                video=number,
                size_bytes=source.size_bytes,
                modified_ns=source.modified_ns,
                root=os.fsencode(source.root),
                mount=os.fsencode(source.mount),
            )
        )
        write_record(connection, number, *names.read_name(source))


def _forget(
    connection: sa.Connection,
    paths: Iterable[Location],
    tables: Iterable[sa.Table] = (files, failures),
) -> None:
    if keys := [{"name": to_bytes(path)} for path in paths]:
        for table in tables:
            connection.execute(table.delete().where(table.c.path == sa.bindparam("name")), keys)
