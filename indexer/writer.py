"""Change a store. There is one writer at a time, and each change is one transaction."""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.gtp.assets import SHIPPED_HEAD
from gtpsearch.gtp.errors import StoreError
from gtpsearch.gtp.files import fingerprint, replacing
from gtpsearch.indexer.job import HALF, Computed
from gtpsearch.indexer.scan import SourceFile
from gtpsearch.indexer.schema import clips, files, settings, videos
from gtpsearch.indexer.store import SHIPPED, Store, StrPath, Video, proxy_path, store_folder

_ROWS_PER_INSERT = 512


@contextmanager
def open_writer(folder: StrPath | None) -> Iterator["StoreWriter"]:
    """Creates the store if there is none."""
    folder = store_folder(folder)
    lock = filelock.FileLock(folder / "gtpsearch.lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise StoreError(f"Another process is indexing into {folder}. Let it finish.") from None
    except OSError as error:
        raise StoreError(f"Cannot write a store at {folder}: {error.strerror}.") from error
    try:
        with Store(folder, create=True) as store:
            writer = StoreWriter(store)
            shutil.rmtree(writer.staging, ignore_errors=True)
            try:
                yield writer
            finally:
                shutil.rmtree(writer.staging, ignore_errors=True)
    finally:
        lock.release()


class StoreWriter:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.staging = store.folder / ".gtpsearch-staging"
        """Where jobs write. On the store's disk, so that a finished proxy moves by renaming."""

    def add(self, computed: Computed, head: str, sources: Sequence[SourceFile]) -> None:
        # The proxy goes first: without its rows it is merely unused, and is replaced next time.
        proxy = proxy_path(self.store.folder, computed.job.video_id)
        proxy.parent.mkdir(parents=True, exist_ok=True)
        with computed.job.proxy.open("r+b") as file:
            os.fsync(file.fileno())
        computed.job.proxy.replace(proxy)
        with self.store.engine.begin() as connection:
            video = videos.insert().values(
                id=computed.job.video_id,
                duration_seconds=computed.duration_seconds,
                width=computed.width,
                height=computed.height,
                head=head,
            )
            number = connection.execute(video.returning(videos.c.number)).scalar_one()
            rows = ({"video": number, **row} for row in computed.clip_rows())
            while some := list(itertools.islice(rows, _ROWS_PER_INSERT)):
                connection.execute(clips.insert(), some)
            _link(connection, number, sources)

    def link(self, video: Video, source: SourceFile) -> None:
        """Record that a file holds a video that the store already has."""
        with self.store.engine.begin() as connection:
            _link(connection, video.number, [source])

    def unlink(self, path: Path) -> None:
        with self.store.engine.begin() as connection:
            _unlink(connection, path)

    def drop_unlinked(self) -> None:
        """Remove the videos whose files have all changed into something else."""
        unlinked = ~sa.exists().where(files.c.video == videos.c.number)
        with self.store.engine.begin() as connection:
            dropped = connection.scalars(videos.delete().where(unlinked).returning(videos.c.id))
            ids = dropped.all()
        for video_id in ids:
            proxy_path(self.store.folder, video_id).unlink(missing_ok=True)

    def set_head(self, path: Path) -> None:
        """The store keeps a copy of any head but the shipped one, so that it stays whole."""
        name = SHIPPED
        if path != SHIPPED_HEAD:
            name = fingerprint(path)
            with replacing(self.store.kept_head_path(name)) as partial:
                shutil.copyfile(path, partial)
        self.set_setting("head", name)

    def set_setting(self, name: str, value: str) -> None:
        with self.store.engine.begin() as connection:
            connection.execute(settings.update().where(settings.c.name == name).values(value=value))

    def set_encodings(self, video: Video, head: str, encodings: NDArray[np.float16]) -> None:
        update = clips.update().where(
            clips.c.video == video.number, clips.c.clip == sa.bindparam("place")
        )
        rows = [
            {"place": clip, "encoding": encoding.astype(HALF).tobytes()}
            for clip, encoding in enumerate(encodings)
        ]
        with self.store.engine.begin() as connection:
            connection.execute(update, rows)
            connection.execute(videos.update().where(videos.c.id == video.id).values(head=head))


def _link(connection: sa.Connection, number: int, sources: Iterable[SourceFile]) -> None:
    for source in sources:
        _unlink(connection, source.path)
        connection.execute(
            files.insert().values(
                path=os.fsencode(source.path),
                video=number,
                size_bytes=source.size_bytes,
                modified_ns=source.modified_ns,
            )
        )


def _unlink(connection: sa.Connection, path: Path) -> None:
    connection.execute(files.delete().where(files.c.path == os.fsencode(path)))
