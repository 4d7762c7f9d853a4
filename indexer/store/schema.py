"""The store's tables. Any change here needs a migration and a new FORMAT_VERSION."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

FORMAT_VERSION = 2
"""Also the name of the newest Alembic revision."""

REMOVALS = "removals"
"""A setting that gets a new random value whenever videos are removed."""

metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

# One row for each distinct content. Vector indexes refer to `number`, so it is never reused.
# `recorded` is a Unix time, if the file states one.
videos = Table(
    "videos",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("duration_seconds", Double, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("fps", Double, nullable=False),
    Column("has_sound", Boolean, nullable=False),
    Column("recorded", Double),
    sqlite_autoincrement=True,
)

# Paths are bytes, because a file's name need not be valid in any encoding. `root` is the folder
# that was indexed, and `mount` where its drive was. They tell an absent drive from a deleted file.
# A web address is kept without its query, and `mount` tells whether it had one.
files = Table(
    "files",
    metadata,
    Column("path", LargeBinary, primary_key=True),
    Column("video", ForeignKey("videos.number", ondelete="CASCADE"), nullable=False, index=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("modified_ns", BigInteger, nullable=False),
    Column("root", LargeBinary, nullable=False),
    Column("mount", LargeBinary, nullable=False),
)

# The folders that `index` was given, each with a JSON list of the patterns that it left out.
roots = Table(
    "roots",
    metadata,
    Column("path", LargeBinary, primary_key=True),
    Column("exclude", String, nullable=False),
)

# The ids that manifests gave to files. No key ties one to its file, which may be indexed later.
manifest_ids = Table(
    "manifest_ids",
    metadata,
    Column("id", LargeBinary, primary_key=True),
    Column("path", LargeBinary, nullable=False, index=True),
)

# Files that gave no video. One is not tried again while it has this size and time. They are null if
# it could not be read.
failures = Table(
    "failures",
    metadata,
    Column("path", LargeBinary, primary_key=True),
    Column("size_bytes", BigInteger),
    Column("modified_ns", BigInteger),
    Column("reason", String, nullable=False),
)

# Features and encodings are little-endian float16.
clips = Table(
    "clips",
    metadata,
    Column("video", ForeignKey("videos.number", ondelete="CASCADE"), primary_key=True),
    Column("clip", Integer, primary_key=True),
    Column("contrast", Double, nullable=False),
    Column("encoding", LargeBinary, nullable=False),
    Column("feature", LargeBinary, nullable=False),
)

# Transitions lie in the gaps between shots. The pictures of so many `clips`, from `clip` on, lie in
# a shot. Or it has its own `feature`, of the frame at `seconds` in that `clip`. Very brief ones may
# have neither.
shots = Table(
    "shots",
    metadata,
    Column("video", ForeignKey("videos.number", ondelete="CASCADE"), primary_key=True),
    Column("start", Double, primary_key=True),
    Column("end", Double, nullable=False),
    Column("clip", Integer, nullable=False),
    Column("clips", Integer, nullable=False),
    Column("seconds", Double),
    Column("contrast", Double),
    Column("feature", LargeBinary),
    Index("ix_shots_by_clip", "video", "clips", "clip"),
)

# What has been computed for each video, as in `Record`. A row has either the time at which its
# output was saved, in microseconds and never repeated, or the reason for its `failure`. A failure
# lies beside any earlier success, whose output stays. Outputs from format 1 have the time 0.
# `searched_us` is when a search last returned a rough video, on the row of its clips.
# An analysis that found a date has the Unix time at which it starts in `recorded`, and its length
# in `recorded_seconds`: 0 for an instant, or a day, a month or a year.
analyses = Table(
    "analyses",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("video", ForeignKey("videos.number", ondelete="CASCADE"), nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("maker", String, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("file", ForeignKey("files.path", ondelete="CASCADE"), index=True),
    Column("side_file", LargeBinary),
    Column("state", String),
    Column("saved_us", BigInteger),
    Column("failure", String),
    Column("searched_us", BigInteger, index=True),
    Column("recorded", Double),
    Column("recorded_seconds", Double),
    Index("ix_analyses_by_video", "kind", "video", "saved_us"),
    Index("ix_analyses_by_time", "kind", "saved_us"),
)

# A track is the lines of one origin. `kind` is that of the analysis that gave it, or "name" for the
# name of its `file`.
tracks = Table(
    "tracks",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("video", ForeignKey("videos.number", ondelete="CASCADE"), nullable=False, index=True),
    Column("file", ForeignKey("files.path", ondelete="CASCADE"), index=True),
    Column("side_file", LargeBinary),
    Column("kind", String, nullable=False, server_default=""),
)

lines = Table(
    "lines",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("track", ForeignKey("tracks.number", ondelete="CASCADE"), nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("text", String, nullable=False),
    Column("start", Double),
    Column("end", Double),
)

# Format 1's index of words, which is neither read nor added to once a store is migrated. The
# full-text index has other tables in each database, and `words/index.py` defines them.
terms = Table(
    "terms",
    metadata,
    Column("term", String, primary_key=True),
    Column("line", ForeignKey("lines.number", ondelete="CASCADE"), primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# No key ties a task to its video, so that people's work outlives a prune or an edited file.
# `key` is a hash of the other two, since PostgreSQL cannot index a long sentence.
tasks = Table(
    "tasks",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("video_id", String, nullable=False, index=True),
    Column("sentence", String, nullable=False),
    Column("key", String, nullable=False, unique=True),
    Index("ix_tasks_by_sentence", "sentence", postgresql_using="hash"),
)

# `clips` is a JSON list of clip numbers, and `saved` a Unix time.
annotations = Table(
    "annotations",
    metadata,
    Column("task", ForeignKey("tasks.number"), primary_key=True),
    Column("annotator", String, primary_key=True),
    Column("clips", String, nullable=False),
    Column("saved", Double, nullable=False),
)

# `key` is the name without its case. `cuts` is a JSON list of objects: a video's id, the start and
# end in seconds, a note, and the video's path when they were saved. Like tasks, they outlive a
# prune. `revision` rises with each change.
collections = Table(
    "collections",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("name", String, nullable=False),
    Column("key", String, nullable=False, unique=True),
    Column("cuts", String, nullable=False),
    Column("revision", Integer, nullable=False),
    sqlite_autoincrement=True,
)
