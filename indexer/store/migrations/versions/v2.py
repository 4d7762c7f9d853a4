"""Format version 2: shots, folders, manifests' ids, analyses, collections and a full-text index."""

import sqlalchemy as sa
from alembic import op

from gtpsearch.indexer.store.words import index as word_index

revision = "2"
down_revision = "1"

# Format 1 does not say which features were exact, so none counts as that.
_RECORDS = """
INSERT INTO analyses (video, kind, maker, revision, saved_us)
SELECT number, 'clips', (SELECT value FROM settings WHERE name = 'backbone'), 1, 0 FROM videos
UNION ALL SELECT number, 'encodings', head, 1, 0 FROM videos
UNION ALL SELECT number, 'details', 'gtpsearch', 1, 0 FROM videos
UNION ALL SELECT video, 'speech', speech_model, 1, 0 FROM tracks WHERE speech_model IS NOT NULL
"""
# Revision 1 is read again. That is only for subtitles that show one of its faults: lines past the
# video's end, the instants between rolling captions, or a cue's times taken for text.
_SIDE_FILE_RECORDS = """
INSERT INTO analyses (video, kind, maker, revision, saved_us, file, side_file, state)
SELECT video, 'subtitles', 'gtpsearch',
    CASE WHEN EXISTS (
        SELECT 1 FROM lines JOIN videos ON videos.number = tracks.video
        WHERE lines.track = tracks.number AND (lines.start >= videos.duration_seconds
            OR lines."end" - lines.start < 0.1 OR replace(lines.text, '-->', '') <> lines.text)
    ) THEN 1 ELSE 2 END,
    0, file, sidecar,
    CAST(size_bytes AS TEXT) || ' ' || CAST(modified_ns AS TEXT)
FROM tracks WHERE sidecar IS NOT NULL
"""
_DATES = """
UPDATE analyses
SET recorded = (SELECT recorded FROM videos WHERE videos.number = analyses.video),
    recorded_seconds = 0
WHERE kind = 'details'
"""
_KINDS_OF_TRACKS = """
UPDATE tracks SET kind = CASE
    WHEN speech_model IS NOT NULL THEN 'speech'
    WHEN sidecar IS NOT NULL THEN 'subtitles'
    WHEN file IS NOT NULL THEN 'name'
    ELSE 'details'
END
"""


def upgrade() -> None:
    video, file = (
        sa.ForeignKey(key, ondelete="CASCADE") for key in ("videos.number", "files.path")
    )
    op.create_table(
        "analyses",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("video", sa.Integer, video, nullable=False, index=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("maker", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("file", sa.LargeBinary, file, index=True),
        sa.Column("side_file", sa.LargeBinary),
        sa.Column("state", sa.String),
        sa.Column("saved_us", sa.BigInteger),
        sa.Column("failure", sa.String),
        sa.Column("searched_us", sa.BigInteger, index=True),
        sa.Column("recorded", sa.Double),
        sa.Column("recorded_seconds", sa.Double),
    )
    op.create_index("ix_analyses_by_video", "analyses", ["kind", "video", "saved_us"])
    op.create_index("ix_analyses_by_time", "analyses", ["kind", "saved_us"])
    _add_shots()
    _add_collections()
    op.create_index("ix_tasks_by_sentence", "tasks", ["sentence"], postgresql_using="hash")
    op.create_table(
        "roots",
        sa.Column("path", sa.LargeBinary, primary_key=True),
        sa.Column("exclude", sa.String, nullable=False),
    )
    op.create_table(
        "manifest_ids",
        sa.Column("id", sa.LargeBinary, primary_key=True),
        sa.Column("path", sa.LargeBinary, nullable=False, index=True),
    )
    op.add_column("tracks", sa.Column("kind", sa.String, nullable=False, server_default=""))
    for statement in (_RECORDS, _SIDE_FILE_RECORDS, _DATES, _KINDS_OF_TRACKS):
        op.execute(statement)
    # In place. Alembic's batch mode would drop each table, and with it every row that refers to it.
    op.execute("ALTER TABLE tracks RENAME COLUMN sidecar TO side_file")
    for column in ("size_bytes", "modified_ns", "speech_model"):
        op.drop_column("tracks", column)
    op.drop_column("videos", "head")
    word_index.rebuild(op.get_bind())


def _add_shots() -> None:
    video = sa.ForeignKey("videos.number", ondelete="CASCADE")
    op.create_table(
        "shots",
        sa.Column("video", sa.Integer, video, primary_key=True),
        sa.Column("start", sa.Double, primary_key=True),
        sa.Column("end", sa.Double, nullable=False),
        sa.Column("clip", sa.Integer, nullable=False),
        sa.Column("clips", sa.Integer, nullable=False),
        sa.Column("seconds", sa.Double),
        sa.Column("contrast", sa.Double),
        sa.Column("feature", sa.LargeBinary),
    )
    op.create_index("ix_shots_by_clip", "shots", ["video", "clips", "clip"])
    op.execute("INSERT INTO settings (name, value) VALUES ('proxy_height', '240')")


def _add_collections() -> None:
    op.create_table(
        "collections",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False, unique=True),
        sa.Column("cuts", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sqlite_autoincrement=True,
    )
