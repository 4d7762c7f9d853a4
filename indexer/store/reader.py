"""Open a store, and look up its videos and files. Only `writer` changes it."""

import json
import logging
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import sqlalchemy as sa
from cachetools.func import ttl_cache

from gtpsearch.gtp.backbone.spec import BACKBONE
from gtpsearch.gtp.errors import GoneError, InputError, NoStoreError, StoreError
from gtpsearch.gtp.files import cache_folder, fingerprint
from gtpsearch.gtp.head.file import SHIPPED, SHIPPED_HEAD
from gtpsearch.gtp.timeline import clip_count
from gtpsearch.indexer.layout import PROXY_HEIGHT, head_name
from gtpsearch.indexer.sources.files import Failure, SourceFile
from gtpsearch.indexer.sources.locations import (
    Location,
    Named,
    StrPath,
    folder_prefix,
    from_stored,
    is_reachable,
    locate_place,
)
from gtpsearch.indexer.sources.web.spelling import is_web, spell
from gtpsearch.indexer.store import database
from gtpsearch.indexer.store.blobs import Blobs
from gtpsearch.indexer.store.paths import searched_path
from gtpsearch.indexer.store.schema import (
    FORMAT_VERSION,
    failures,
    files,
    manifest_ids,
    roots,
    settings,
    videos,
)
from gtpsearch.indexer.store.words.index import hide_from_alembic, is_sound

if TYPE_CHECKING:
    from av.container import InputContainer

FAISS = "faiss"
"""In place of a server's URL: the vector index in the store's folder."""

_log = logging.getLogger(__name__)
IS_HELD = sa.exists().where(files.c.video == videos.c.number)
"""Whether any file holds a video."""

_AT_PATHS = (
    sa.select(files.c.path, videos)
    .join(files)
    .where(files.c.path.in_(sa.bindparam("paths", expanding=True)))
)


@dataclass(frozen=True, slots=True)
class Video:
    """`id` is the fingerprint of the content. `recorded` is a Unix time, if the file states one."""

    number: int
    id: str
    duration_seconds: float = field(compare=False)
    width: int = field(compare=False)
    height: int = field(compare=False)
    fps: float = field(compare=False)
    has_sound: bool = field(compare=False)
    recorded: float | None = field(compare=False)

    @property
    def clip_count(self) -> int:
        return clip_count(self.duration_seconds)


def folder_range(folder: Location) -> tuple[bytes, bytes]:
    """The paths in a folder are from the first of these, and before the second."""
    prefix = folder_prefix(folder)
    return prefix, prefix[:-1] + bytes([prefix[-1] + 1])


def in_folder(folder: Location) -> sa.ColumnElement[bool]:
    """A range of bytes, since LIKE would take % and _ in a name for wildcards."""
    first, after = folder_range(folder)
    return sa.and_(files.c.path >= first, files.c.path < after)


def source_file(row: "sa.Row[*tuple[Any, ...]]") -> SourceFile:
    """From a row of `files`."""
    path, _, size, modified, root, mount = row
    return SourceFile(from_stored(path), size, modified, os.fsdecode(root), os.fsdecode(mount))


def stored_id(name: str) -> bytes:
    """A manifest's id may itself be a signed address."""
    return (str(spell(name)) if is_web(name) else name).encode(errors="surrogatepass")


class Store:
    """`folder` is on this machine. For a store on a server, it holds only copies.

    An older format is read as it is. Only the holder of the writer's lock may ask to `migrate` it,
    which also makes a store where there is none.
    """

    def __init__(self, place: StrPath | None, *, migrate: bool = False) -> None:
        self.database = database.open_database(place, for_searching=not migrate)
        hide_from_alembic(self.database.engine)
        # Saves a query for each thumbnail. The place changes only while it holds nothing.
        self._blobs_to_read = ttl_cache(ttl=1)(lambda: self.blobs)
        self._sound_head: Path | None = None
        try:
            self._prepare(migrate)
            embedded = self.database.folder if isinstance(self.database, database.Sqlite) else None
            self.folder = embedded or cache_folder() / "stores" / self.setting("id")
        except BaseException:
            self.close()
            raise

    def _prepare(self, migrate: bool) -> None:
        version, name = self.database.format_version(), self.database.name
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The store at {name} has format version {version}, and this gtpsearch reads up "
                f"to {FORMAT_VERSION}. Upgrade gtpsearch."
            )
        if version == 0 and not migrate:
            raise self.empty_error()
        if version and (backbone := self.setting("backbone")) != BACKBONE:
            raise StoreError(
                f"The store at {name} was made with the backbone {backbone}, not {BACKBONE}. "
                "Index into a new folder with --store."
            )
        if version < FORMAT_VERSION and migrate:
            if version:
                _log.warning(
                    "Converting the store from format %d to %d, which older versions cannot open.",
                    version,
                    FORMAT_VERSION,
                )
            with self.database.engine.begin() as connection:
                database.upgrade(connection)
                if version == 0:
                    first = {"backbone": BACKBONE, "head": SHIPPED, "vectors": FAISS, "blobs": ""}
                    rows = [("id", uuid.uuid4().hex), *first.items()]
                    connection.execute(settings.insert().values(rows))
        self._format = FORMAT_VERSION if migrate else version

    def connect(self) -> sa.Connection:
        """For the modules of this package only."""
        return self.database.engine.connect()

    def format_in(self, connection: sa.Connection) -> int:
        """A writer may migrate an older format while we have it open."""
        if self._format < FORMAT_VERSION:
            self._format = version = database.version_in(connection)
            return version
        return self._format

    @property
    def blobs(self) -> Blobs:
        """Elsewhere they go under the store's id, so that stores can share a place."""
        place = self.setting("blobs")
        return Blobs(locate_place(place) / self.setting("id") if place else self.folder)

    @contextmanager
    def open_proxy_video(self, video_id: str) -> Iterator["InputContainer"]:
        """Raises GoneError if the video has just been pruned."""
        try:
            with self._blobs_to_read().open_proxy_video(video_id) as container:
                yield container
        except StoreError:
            if self.video_with_id(video_id) is None:
                raise GoneError from None
            raise

    def close(self) -> None:
        self.database.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def empty_error(self) -> StoreError:
        return NoStoreError(
            f"No videos are indexed in {self.database.name}. Run `gtpsearch index FOLDER` first, "
            "or name another store with --store."
        )

    def is_empty(self) -> bool:
        with self.connect() as connection:
            return connection.scalar(sa.select(files.c.video).limit(1)) is None

    def setting(self, name: str) -> str:
        with self.connect() as connection:
            rows = connection.execute(sa.select(settings.c.value).where(settings.c.name == name))
            return str(rows.scalar_one())

    @property
    def proxy_height(self) -> int:
        """Of the proxy videos that are made from now on."""
        with self.connect() as connection:
            is_old = self.format_in(connection) == 1
        return PROXY_HEIGHT if is_old else int(self.setting("proxy_height"))

    def head_path(self) -> Path:
        """The file of the store's own head."""
        own = self.setting("head")
        if own == SHIPPED:
            return SHIPPED_HEAD
        path = self.blobs.local(head_name(own), self.folder / head_name(own))
        if path != self._sound_head and not (path.is_file() and fingerprint(path) == own):
            raise StoreError(
                f"The store's copy of its head, {path}, is lost or damaged. Give it again with "
                "`gtpsearch index --head FILE`, or use `gtpsearch index --head shipped`."
            )
        self._sound_head = path
        return path

    def has_sound_word_index(self) -> bool:
        """This reads every line. Format 1 has none to damage."""
        with self.connect() as connection:
            return self.format_in(connection) == 1 or is_sound(connection)

    def videos(self, numbers: Sequence[int] | None = None) -> dict[int, Video]:
        """By number. A video that no file holds any more is on its way out, and is left out."""
        return self.videos_where(sa.true() if numbers is None else videos.c.number.in_(numbers))

    def videos_where(self, condition: sa.ColumnElement[bool]) -> dict[int, Video]:
        query = sa.select(videos).where(IS_HELD, condition)
        with self.connect() as connection:
            return {row[0]: Video(*row) for row in connection.execute(query).all()}

    def numbers(self) -> Sequence[int]:
        with self.connect() as connection:
            return connection.scalars(sa.select(videos.c.number).order_by(videos.c.number)).all()

    def totals(self) -> tuple[int, float]:
        """How many videos there are, and their seconds."""
        query = sa.select(sa.func.count(), sa.func.sum(videos.c.duration_seconds))
        with self.connect() as connection:
            count, seconds = connection.execute(query).one()
        return count, seconds or 0.0

    def video_with_id(self, video_id: str) -> Video | None:
        with self.connect() as connection:
            row = connection.execute(sa.select(videos).where(videos.c.id == video_id)).first()
        return None if row is None else Video(*row)

    def videos_with_ids(self, ids: Iterable[str]) -> dict[str, Video]:
        """Any text may be given. What is no id is not found."""
        wanted = {one for one in ids if one.isascii() and one.isalnum()}
        return {video.id: video for video in self.videos_where(videos.c.id.in_(wanted)).values()}

    def video_at(self, path: Location) -> Video | None:
        return self.videos_at([str(path)]).get(str(path))

    def videos_at(self, paths: Iterable[str]) -> dict[str, Video]:
        with self.connect() as connection:
            rows = connection.execute(_AT_PATHS, {"paths": list(map(os.fsencode, paths))}).all()
        return {os.fsdecode(row[0]): Video(*row[1:]) for row in rows}

    def videos_listed_as(self, ids: Iterable[str]) -> dict[str, Video]:
        """By the ids that manifests gave them."""
        keys = {name: stored_id(name) for name in ids}
        query = sa.select(manifest_ids.c.id, videos).where(manifest_ids.c.id.in_(keys.values()))
        query = query.join_from(manifest_ids, files, manifest_ids.c.path == files.c.path)
        with self.connect() as connection:
            rows = connection.execute(query.join(videos)) if self.format_in(connection) > 1 else ()
            found = {row[0]: Video(*row[1:]) for row in rows}
        return {name: found[key] for name, key in keys.items() if key in found}

    def find_video(self, name: Named) -> Video:
        """The video with this id, or indexed under this name, or else with the same content."""
        path = searched_path(self, name)
        is_id = isinstance(name, str) and name.isascii() and name.isalnum()
        video = self.video_at(path) or (self.video_with_id(str(name)) if is_id else None)
        if video is None and isinstance(path, Path):
            if not os.path.isfile(path):  # noqa: PTH113
                raise InputError(f"{path} is not in the store, and is not a file.")
            video = self.video_with_id(fingerprint(path))
        if video is None:
            raise InputError(f"{path} is not in the store. Add it with `gtpsearch index`.")
        return video

    def folders(self) -> list[str]:
        """Those that were indexed and all below them that lead to a video, from the top down."""
        found, separator = set(), os.fsencode(os.sep)
        with self.connect() as connection:
            for path, root in connection.execute(sa.select(files.c.path, files.c.root)):
                if path.rpartition(separator)[0] in found:  # Far quicker than `dirname`.
                    continue
                while len(root) < len(path) and (path := os.path.dirname(path)) not in found:  # noqa: PTH120
                    found.add(path)
        return sorted(map(os.fsdecode, found), key=lambda folder: (folder.count(os.sep), folder))

    def remembered_folders(self) -> dict[Location, list[str]]:
        """Those that `index` was given, each with the patterns that it left out."""
        with self.connect() as connection:
            query = roots.select().order_by(roots.c.path)
            rows = connection.execute(query).all() if self.format_in(connection) > 1 else []
        return {from_stored(path): json.loads(exclude) for path, exclude in rows}

    def has_folder(self, folder: Location) -> bool:
        with self.connect() as connection:
            return bool(connection.scalar(sa.select(sa.exists().where(in_folder(folder)))))

    def source_files(
        self, numbers: Sequence[int] | None = None, folder: "Location | None" = None
    ) -> dict[SourceFile, int]:
        """Each file, in order of path, with the number of its video."""
        query = sa.select(files).order_by(files.c.path)
        if folder is not None:
            query = query.where(in_folder(folder))
        if numbers is not None:
            query = query.where(files.c.video.in_(numbers))
        with self.connect() as connection:
            return {source_file(row): row.video for row in connection.execute(query)}

    def path_of(self, video: Video) -> "Location | None":
        return self.paths_of([video]).get(video.number)

    def paths_of(
        self, some: Iterable[Video], folder: "Location | None" = None
    ) -> dict[int, Location]:
        """By number: of the files that hold each video, the first that still exists."""
        found: dict[int, Location] = {}
        for source, number in self.source_files([video.number for video in some], folder).items():
            if number not in found or (
                is_reachable(source.path) and not is_reachable(found[number])
            ):
                found[number] = source.path
        return found

    def unchanged_source(self, video_id: str) -> "Location | None":
        """A file that is there and still holds this video."""
        video = self.video_with_id(video_id)
        sources = self.source_files([video.number]) if video else ()
        return next((source.path for source in sources if source.is_unchanged()), None)

    def failures(self) -> dict[Location, Failure]:
        with self.connect() as connection:
            rows = connection.execute(failures.select().order_by(failures.c.path))
            return {from_stored(path): Failure(*rest) for path, *rest in rows}
