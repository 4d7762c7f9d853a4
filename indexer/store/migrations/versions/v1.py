"""Format version 1."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "settings",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("value", sa.String, nullable=False),
    )
    op.create_table(
        "videos",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("duration_seconds", sa.Double, nullable=False),
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("height", sa.Integer, nullable=False),
        sa.Column("head", sa.String, nullable=False),
        sa.Column("fps", sa.Double, nullable=False),
        sa.Column("has_sound", sa.Boolean, nullable=False),
        sa.Column("recorded", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "files",
        sa.Column("path", sa.LargeBinary, primary_key=True),
        sa.Column("video", sa.Integer, _key("videos.number"), nullable=False, index=True),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("modified_ns", sa.BigInteger, nullable=False),
        sa.Column("root", sa.LargeBinary, nullable=False),
        sa.Column("mount", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "failures",
        sa.Column("path", sa.LargeBinary, primary_key=True),
        sa.Column("size_bytes", sa.BigInteger),
        sa.Column("modified_ns", sa.BigInteger),
        sa.Column("reason", sa.String, nullable=False),
    )
    op.create_table(
        "clips",
        sa.Column("video", sa.Integer, _key("videos.number"), primary_key=True),
        sa.Column("clip", sa.Integer, primary_key=True),
        sa.Column("contrast", sa.Double, nullable=False),
        sa.Column("encoding", sa.LargeBinary, nullable=False),
        sa.Column("feature", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tracks",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("video", sa.Integer, _key("videos.number"), nullable=False, index=True),
        sa.Column("file", sa.LargeBinary, _key("files.path"), index=True),
        sa.Column("sidecar", sa.LargeBinary),
        sa.Column("size_bytes", sa.BigInteger),
        sa.Column("modified_ns", sa.BigInteger),
        sa.Column("speech_model", sa.String),
    )
    line_number = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "lines",
        sa.Column("number", line_number, primary_key=True),
        sa.Column("track", sa.Integer, _key("tracks.number"), nullable=False, index=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("start", sa.Double),
        sa.Column("end", sa.Double),
    )
    op.create_table(
        "terms",
        sa.Column("term", sa.String, primary_key=True),
        sa.Column("line", line_number, _key("lines.number"), primary_key=True, index=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tasks",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("video_id", sa.String, nullable=False, index=True),
        sa.Column("sentence", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False, unique=True),
    )
    op.create_table(
        "annotations",
        sa.Column("task", sa.Integer, sa.ForeignKey("tasks.number"), primary_key=True),
        sa.Column("annotator", sa.String, primary_key=True),
        sa.Column("clips", sa.String, nullable=False),
        sa.Column("saved", sa.Double, nullable=False),
    )


def _key(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")
