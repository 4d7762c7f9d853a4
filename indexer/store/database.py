"""A store's tables: in a SQLite file, or on a PostgreSQL server."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs
import sqlalchemy as sa

from gtpsearch.gtp.errors import InputError, StoreError
from gtpsearch.gtp.files import folder_bytes
from gtpsearch.indexer.layout import DATABASE_NAME, PROXIES_FOLDER, PROXY_VIDEO_NAME
from gtpsearch.indexer.sources.locations import StrPath, is_address, locate

_LOCK_NAME = "gtpsearch.lock"
_MAPPED_BYTES = 2**40  # SQLite lowers it to its own limit, which is usually 2 GB.
_SCHEMA = "gtpsearch"
_VERSIONS = "alembic_version"
_ADVISORY_KEY = 0x677470  # "gtp"
_MOST_FAULTS = 5
_RESTORE = f"Restore {DATABASE_NAME} from a backup, or index into a new folder with --store."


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
        arguments = {"timeout": 30, "factory": _explaining_connection(self.name)}
        self.engine = sa.create_engine(url, connect_args=arguments, pool_use_lifo=True)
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
        """Raises StoreError if the file was cut short, emptied or deleted."""
        version = 0
        if (file := self.folder / DATABASE_NAME).is_file() and file.stat().st_size:
            with self.engine.connect() as connection:
                pages = connection.exec_driver_sql("PRAGMA page_count").scalar_one()
                page_bytes = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
                # SQLite notices that whole pages are gone, but reads the rest of one as zeros.
                if 0 < pages * page_bytes - file.stat().st_size < page_bytes:
                    raise _damaged(self.name, f"{DATABASE_NAME} is cut short")
                version = _format_version(connection)
        proxies = (self.folder / PROXIES_FOLDER).glob("*/*.mp4")
        if not version and any(PROXY_VIDEO_NAME.search(path.as_posix()) for path in proxies):
            raise _damaged(self.name, f"it has proxy videos, but {DATABASE_NAME} is empty or gone")
        return version

    def faults(self) -> list[str]:
        """Messages for the user. This reads the whole file."""
        try:
            if not self.format_version():
                return []
            with self.engine.connect() as connection:
                checked = connection.exec_driver_sql(f"PRAGMA integrity_check({_MOST_FAULTS})")
                found = [" ".join(text.split()) for text in checked.scalars() if text != "ok"]
                found += (
                    f"rows of {table} refer to {parent} that are gone"
                    for table, parent in connection.exec_driver_sql(
                        'SELECT DISTINCT "table", parent FROM pragma_foreign_key_check'
                    )
                )
        except StoreError as error:
            return [str(error)]
        return [str(_damaged(self.name, "; ".join(found)))] if found else []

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
    """The tables have a schema to themselves. `name` holds no credentials.

    No setting, lock or prepared statement outlives its transaction, since a pooler such as
    PgBouncer may give each transaction another session.
    """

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
                connect_args={"connect_timeout": 10, "prepare_threshold": None},
                pool_pre_ping=True,
            )
        except ImportError as error:
            raise StoreError("For PostgreSQL, install gtpsearch's `cluster` extra.") from error
        _explain_errors(self.engine, self.name)

        @sa.event.listens_for(self.engine, "begin")
        def begin(connection: sa.Connection) -> None:
            connection.exec_driver_sql(f"SET LOCAL search_path = {_SCHEMA}")

    def format_version(self) -> int:
        with self.engine.connect() as connection:
            return _format_version(connection, _SCHEMA)

    def faults(self) -> list[str]:
        """Only whether it can be read. The server looks after its own files and keys."""
        try:
            self.format_version()
        except StoreError as error:
            return [str(error)]
        return []

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The server lets go of the lock when its transaction ends, however that happens."""
        with self.engine.connect().execution_options(isolation_level="READ COMMITTED") as holder:
            holder.detach()
            if not holder.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_ADVISORY_KEY))):
                raise _busy(self.name)
            holder.exec_driver_sql(
                "SELECT set_config(name, '0', true) FROM pg_settings "
                "WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"
            )
            with self.engine.begin() as connection:
                if not sa.inspect(connection).has_schema(_SCHEMA):
                    connection.execute(sa.schema.CreateSchema(_SCHEMA))
            self.engine.pool.dispose()  # A writer has an engine of its own.
            yield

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


def _format_version(connection: sa.Connection, schema: str | None = None) -> int:
    """0 for a database that has no tables yet."""
    return version_in(connection) if sa.inspect(connection).has_table(_VERSIONS, schema) else 0


def _explain_errors(engine: sa.Engine, name: str) -> None:
    @sa.event.listens_for(engine, "handle_error")
    def explain(context: sa.engine.ExceptionContext) -> None:
        error = context.sqlalchemy_exception
        expected = isinstance(error, sa.exc.IntegrityError) or context.is_pre_ping
        if isinstance(error, sa.exc.DatabaseError) and not expected:
            raise _explained(context.original_exception, name) from None


def _explaining_connection(name: str) -> type[sqlite3.Connection]:
    """For calls that go past SQLAlchemy. SQLite meets a damaged page only as it fetches from it."""

    def explaining(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.IntegrityError):
                    raise
                raise _explained(error, name) from None

        return call

    names = ("execute", "executemany", "fetchone", "fetchmany", "fetchall", "__next__")
    methods = {name: explaining(getattr(sqlite3.Cursor, name)) for name in names}
    cursor_class = type("Cursor", (sqlite3.Cursor,), methods)

    class Connection(sqlite3.Connection):
        def cursor(self, factory: Any = cursor_class) -> Any:
            return super().cursor(factory)

        def execute(self, *arguments: Any) -> Any:
            return self.cursor().execute(*arguments)

    return Connection


def _explained(error: BaseException, name: str) -> StoreError:
    reason = str(error).partition("\n")[0]
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # Without the extended code.
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(name, reason)
    return StoreError(f"Cannot use the store at {name}: {reason}.")


def _damaged(name: str, reason: str) -> StoreError:
    return StoreError(f"Cannot use the store at {name}, which is damaged: {reason}. {_RESTORE}")


def _busy(name: str) -> StoreError:
    return StoreError(
        f"Another process is indexing or pruning {name}. Try again when it has ended."
    )
