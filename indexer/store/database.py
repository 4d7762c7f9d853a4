"""A store's tables: in a SQLite file, or on a PostgreSQL server."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from gtpsearch.gtp.errors import InputError, StoreError
from gtpsearch.gtp.files import folder_bytes
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.indexer.sources.locations import StrPath, is_address, locate

_LOCK_NAME = "gtpsearch.lock"
_MAPPED_BYTES = 2**40  # SQLite lowers it to its own limit, which is usually 2 GB.
_SCHEMA = "gtpsearch"
_VERSIONS = "alembic_version"
_ADVISORY_KEY = 0x677470  # "gtp"


def open_database(place: StrPath | None, *, for_searching: bool = False) -> "Sqlite | Postgres":
    """Nothing is connected to or made yet."""
    place = place or os.environ.get("GTPSEARCH_STORE") or platformdirs.user_data_path("gtpsearch")
    if is_address(place):
        return Postgres(str(place))
    return Sqlite(Path(str(locate(place))), mapped=for_searching)


class Sqlite:
    """With the default journal, since one that writes ahead needs write access even to read.

    A file that is `mapped` into memory gives scattered rows three times as fast.
    """

    def __init__(self, folder: Path, *, mapped: bool = False) -> None:
        self.folder, self.name = folder, str(folder)
        url = sa.URL.create("sqlite", database=str(folder / DATABASE_NAME))
        self.engine = sa.create_engine(url, connect_args={"timeout": 30}, pool_use_lifo=True)
        _explain_errors(self.engine, self.name)

        @sa.event.listens_for(self.engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            # Left to itself, sqlite3 runs reads and schema changes outside any transaction.
            connection.isolation_level = None
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES * mapped}")
            if connection.execute("PRAGMA page_count").fetchone() == (0,):
                connection.execute("PRAGMA page_size = 16384")  # Nine clips, with little to spare.
                connection.execute("PRAGMA auto_vacuum = FULL")  # So that pruning frees the disk.

        @sa.event.listens_for(self.engine, "begin")
        def begin(connection: sa.Connection) -> None:
            # One that reads and then writes would fail at once if another had written between.
            writes = connection.get_execution_options().get("writes")
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    def format_version(self) -> int:
        return _format_version(self.engine) if (self.folder / DATABASE_NAME).is_file() else 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        import filelock  # It brings asyncio, which a query has no use for.

        lock = filelock.FileLock(self.folder / _LOCK_NAME, timeout=1)  # `is_locked` may have it.
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise _busy(self.name) from None
        except OSError as error:
            raise StoreError(f"Cannot write a store at {self.name}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def is_locked(self) -> bool:
        import filelock

        try:
            with filelock.FileLock(self.folder / _LOCK_NAME, timeout=0.1):
                return False
        except OSError as error:  # Or the store is read-only.
            return isinstance(error, filelock.Timeout)

    def size_bytes(self) -> int:
        """With all else in its folder."""
        return folder_bytes(self.folder)


class Postgres:
    """The tables have a schema to themselves. `name` holds no credentials."""

    def __init__(self, address: str) -> None:
        try:
            url = sa.make_url(address)
            usable = url.get_backend_name() in ("postgres", "postgresql")
        except (sa.exc.ArgumentError, ValueError):
            usable = False
        if not usable or "@" in f"{url.host}{url.database}":
            raise InputError(
                "The store must be a folder, or postgresql://USER@HOST/DATABASE with any password "
                "percent-encoded or in PGPASSWORD. For S3, see `gtpsearch index --blobs`."
            )
        self.name = str(sa.URL.create("postgresql", None, None, url.host, url.port, url.database))
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={"options": f"-csearch_path={_SCHEMA}", "connect_timeout": 10},
                pool_pre_ping=True,
            )
        except ImportError as error:
            raise StoreError("For PostgreSQL, install gtpsearch's `cluster` extra.") from error
        _explain_errors(self.engine, self.name)

    def format_version(self) -> int:
        return _format_version(self.engine, _SCHEMA)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The server lets go of the lock when its connection ends, however that happens."""
        with self.engine.connect() as connection:
            connection.detach()
            taken = connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_ADVISORY_KEY)))
            if not taken:
                raise _busy(self.name)
            if not sa.inspect(connection).has_schema(_SCHEMA):
                connection.execute(sa.schema.CreateSchema(_SCHEMA))
            connection.commit()
            try:
                yield
            finally:
                connection.execute(sa.select(sa.func.pg_advisory_unlock(_ADVISORY_KEY)))

    def is_locked(self) -> bool:
        query = (
            "SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid WHERE "
            f"datname = current_database() AND locktype = 'advisory' AND objid = {_ADVISORY_KEY}"
        )
        with self.engine.connect() as connection:
            return bool(connection.scalar(sa.text(query)))

    def size_bytes(self) -> int:
        with self.engine.connect() as connection:
            return int(connection.scalar(sa.text("SELECT pg_database_size(current_database())")))


def upgrade(connection: sa.Connection, version: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql" and sa.inspect(connection).has_table(_VERSIONS):
        # Wait for the readers that have seen the old version, as SQLite does by itself.
        connection.exec_driver_sql(f"LOCK TABLE {_VERSIONS}")
    config = Config(attributes={"connection": connection})
    scripts = Path(__file__).parent / "migrations"
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, version)


def version_in(connection: sa.Connection) -> int:
    """It holds until the connection's transaction ends."""
    return int(connection.exec_driver_sql(f"SELECT version_num FROM {_VERSIONS}").scalar_one())


def _format_version(engine: sa.Engine, schema: str | None = None) -> int:
    """0 for a database that has no tables yet."""
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table(_VERSIONS, schema):
            return 0
        return version_in(connection)


def _explain_errors(engine: sa.Engine, name: str) -> None:
    @sa.event.listens_for(engine, "handle_error")
    def explain(context: sa.engine.ExceptionContext) -> None:
        error = context.sqlalchemy_exception
        expected = isinstance(error, sa.exc.IntegrityError) or context.is_pre_ping
        if isinstance(error, sa.exc.DatabaseError) and not expected:
            reason = str(context.original_exception).partition("\n")[0]
            raise StoreError(f"Cannot use the store at {name}: {reason}.") from None


def _busy(name: str) -> StoreError:
    return StoreError(
        f"Another process is indexing or pruning {name}. Try again when it has ended."
    )
