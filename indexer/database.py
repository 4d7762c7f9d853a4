"""Connect to a store's database and bring it to the current format."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa

from gtpsearch.gtp.errors import StoreError

DATABASE_NAME = "gtpsearch.db"
PROXIES_FOLDER = "proxies"


def connect(folder: Path) -> sa.Engine:
    """With the default journal, since one that writes ahead needs write access even to read."""
    url = sa.URL.create("sqlite", database=str(folder / DATABASE_NAME))
    engine = sa.create_engine(url, connect_args={"timeout": 30})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Left to itself, sqlite3 runs reads and schema changes outside any transaction.
        connection.isolation_level = None
        connection.execute("PRAGMA foreign_keys = ON")
        if connection.execute("PRAGMA page_count").fetchone() == (0,):
            connection.execute("PRAGMA page_size = 16384")  # Nine clips, with little to spare.
            connection.execute("PRAGMA auto_vacuum = FULL")  # So that pruning frees the disk.

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @sa.event.listens_for(engine, "handle_error")
    def explain(context: sa.engine.ExceptionContext) -> None:
        error = context.original_exception
        if type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError):
            raise StoreError(f"Cannot use the store at {folder}: {error}.") from error

    return engine


def format_version(engine: sa.Engine) -> int:
    """0 for a database that has no tables yet."""
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return 0
        return int(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))


def upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = Path(__file__).parent / "migrations"
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, "head")
