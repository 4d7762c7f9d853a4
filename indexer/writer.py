"""Change a store. There is one writer at a time, and each change is one transaction."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.assets import SHIPPED_HEAD, thumbnails_folder
from gtpsearch.gtp.errors import StoreError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.blobs import head_name, proxy_name
from gtpsearch.indexer.database import Postgres, open_database
from gtpsearch.indexer.job import HALF, Computed
from gtpsearch.indexer.lines import Line, tidy
from gtpsearch.indexer.locations import Location, StrPath, to_bytes
from gtpsearch.indexer.schema import clips, failures, files, settings, videos
from gtpsearch.indexer.sources import Failure, SourceFile
from gtpsearch.indexer.store import SHIPPED, Store, Video
from gtpsearch.indexer.tracks import add_track

_ROWS_PER_INSERT = 512
_VIDEOS_PER_DELETE = 64  # Queries wait for each transaction.


@contextmanager
def open_writer(place: StrPath | None, blobs: "Location | None" = None) -> Iterator["StoreWriter"]:
    """Creates the store if there is none. `blobs` is where a new one keeps its proxies."""
    with open_database(place).locked(), Store(place, create=True) as store:
        writer = StoreWriter(store, blobs)
        shutil.rmtree(writer.staging.parent, ignore_errors=True)
        try:
            yield writer
        finally:
            shutil.rmtree(writer.staging.parent, ignore_errors=True)


class StoreWriter:
    def __init__(self, store: Store, blobs: "Location | None") -> None:
        self.store = store
        self._place_blobs(blobs)
        self._blobs = store.blobs
        self.staging = store.folder / ".gtpsearch-staging" / uuid.uuid4().hex
        """Where jobs write: on the store's disk, so that a finished proxy moves by renaming, and
        apart from any job of a killed run that has yet to die."""

    def _place_blobs(self, place: "Location | None") -> None:
        current = self.store.setting("blobs")
        if place is None and not current and isinstance(self.store.database, Postgres):
            raise StoreError(
                "A store on PostgreSQL needs a place for its proxies that every node can reach. "
                "Give it once, as in `gtpsearch index --blobs s3://bucket/gtpsearch`."
            )
        if place is not None and str(place) != current:
            if self.store.numbers() or self.store.setting("head") != SHIPPED:
                raise StoreError(
                    f"This store's proxies are in {self.store.blobs.root}, and stay there."
                )
            self.set_setting("blobs", str(place))

    def add(self, computed: Computed, head: str, sources: Sequence[SourceFile]) -> None:
        # The proxy goes first: without its rows it is merely unused, and is replaced next time.
        self._blobs.put(proxy := proxy_name(computed.job.video_id), computed.job.proxy)
        try:
            self._insert(computed, head, sources)
        except StoreError:  # Most likely the disk is full. If it was the connection, who knows.
            if self.store.video_with_id(computed.job.video_id) is None:
                self._blobs.delete(proxy)
            raise

    def _insert(self, computed: Computed, head: str, sources: Sequence[SourceFile]) -> None:
        with self.store.engine.begin() as connection:
            video = videos.insert().values(
                id=computed.job.video_id,
                duration_seconds=computed.duration_seconds,
                width=computed.width,
                height=computed.height,
                head=head,
                fps=computed.details.fps,
                has_sound=computed.details.has_sound,
                recorded=computed.details.recorded,
            )
            number = connection.execute(video.returning(videos.c.number)).scalar_one()
            rows = ({"video": number, **row} for row in computed.clip_rows())
            while some := list(itertools.islice(rows, _ROWS_PER_INSERT)):
                connection.execute(clips.insert(), some)
            for lines in computed.details.tracks:
                add_track(connection, number, lines)
            _link(connection, number, sources)

    def link(self, video: Video, source: SourceFile) -> None:
        """Record that a file holds a video that the store has, and forget where it moved from."""
        moved = [old.path for old in self.store.source_files([video.number]) if source.was(old)]
        with self.store.engine.begin() as connection:
            _forget(connection, moved)
            _link(connection, video.number, [source])

    def forget(self, paths: Iterable[Location]) -> None:
        with self.store.engine.begin() as connection:
            _forget(connection, paths)

    def fail(self, path: Location, failure: Failure) -> None:
        """A file that was read and is no video holds none now, whatever it held before."""
        with self.store.engine.begin() as connection:
            _forget(connection, [path], [failures, files] if failure.lasting else [failures])
            connection.execute(failures.insert().values(path=to_bytes(path), **asdict(failure)))

    def drop_unlinked(self) -> None:
        """Remove the videos that no file holds, with their proxies and cached thumbnails."""
        unlinked = ~sa.exists().where(files.c.video == videos.c.number)
        with self.store.engine.connect() as connection:
            ids = connection.scalars(sa.select(videos.c.id).where(unlinked)).all()
        for first in range(0, len(ids), _VIDEOS_PER_DELETE):
            with self.store.engine.begin() as connection:
                some = ids[first : first + _VIDEOS_PER_DELETE]
                connection.execute(videos.delete().where(videos.c.id.in_(some)))
        for video_id in ids:
            self._blobs.delete(proxy_name(video_id))
        dropped = set(ids)
        for path in thumbnails_folder().glob("*-*") if dropped else ():
            if path.name.partition("-")[0] in dropped:
                path.unlink(missing_ok=True)

    def drop_stray_proxies(self) -> None:
        """A run that is killed between a proxy and its rows leaves one."""
        ids = {video.id for video in self.store.videos().values()}
        for video_id in set(self._blobs.proxy_ids()) - ids:
            self._blobs.delete(proxy_name(video_id))

    def set_head(self, path: Path) -> None:
        """The store keeps a copy of any head but the shipped one, so that it stays whole."""
        name = SHIPPED
        if path != SHIPPED_HEAD:
            name = fingerprint(path)
            self.staging.mkdir(parents=True, exist_ok=True)
            self._blobs.put(head_name(name), shutil.copyfile(path, self.staging / "head"))
        self.set_setting("head", name)

    def set_setting(self, name: str, value: str) -> None:
        with self.store.engine.begin() as connection:
            connection.execute(settings.update().where(settings.c.name == name).values(value=value))

    def set_encodings(self, number: int, head: str, encodings: NDArray[np.float16]) -> None:
        update = clips.update().where(
            clips.c.video == number, clips.c.clip == sa.bindparam("place")
        )
        rows = [
            {"place": clip, "encoding": encoding.astype(HALF).tobytes()}
            for clip, encoding in enumerate(encodings)
        ]
        with self.store.engine.begin() as connection:
            connection.execute(update, rows)
            connection.execute(videos.update().where(videos.c.number == number).values(head=head))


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
        name = tidy([Line("name", source.path.stem)])
        add_track(connection, number, name, file=to_bytes(source.path))


def _forget(
    connection: sa.Connection,
    paths: Iterable[Location],
    tables: Iterable[sa.Table] = (files, failures),
) -> None:
    if names := [{"name": to_bytes(path)} for path in paths]:
        for table in tables:
            connection.execute(table.delete().where(table.c.path == sa.bindparam("name")), names)
