"""Write tracks: the lines of one subtitle file or stream, transcript, title or file name."""

from collections.abc import Sequence

import sqlalchemy as sa

from gtpsearch.indexer import schema
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.locations import Location, from_stored, to_bytes
from gtpsearch.indexer.schema import files, tracks, videos
from gtpsearch.indexer.sources import SourceFile
from gtpsearch.indexer.store import Store
from gtpsearch.indexer.terms import line_terms


def add_track(
    connection: sa.Connection, video: int, lines: Sequence[Line], **origin: object
) -> None:
    """Its lines get numbers in a row, by which a search finds their neighbours."""
    insert = tracks.insert().values(video=video, **origin).returning(tracks.c.number)
    track = connection.execute(insert).scalar_one()
    last = connection.scalar(sa.select(sa.func.max(schema.lines.c.number))) or 0
    numbered = list(enumerate(lines, last + 1))
    rows = {
        schema.lines: [{"number": n, "track": track, **vars(line)} for n, line in numbered],
        schema.terms: [
            {"term": t, "line": n} for n, line in numbered for t in line_terms(line.text)
        ],
    }
    for table, some in rows.items():
        if some:
            connection.execute(table.insert(), some)


class Tracks:
    """For the holder of the store's lock: the tracks that change while their video stays."""

    def __init__(self, store: Store) -> None:
        self._engine = store.engine

    def sidecars(self) -> dict[Location, dict[Location, tuple[int, int]]]:
        """For each video file, the size and time of each subtitle file that was read for it."""
        columns = tracks.c["file", "sidecar", "size_bytes", "modified_ns"]
        found: dict[Location, dict[Location, tuple[int, int]]] = {}
        with self._engine.connect() as connection:
            rows = connection.execute(sa.select(*columns).where(tracks.c.sidecar.is_not(None)))
            for file, sidecar, size, time in rows:
                found.setdefault(from_stored(file), {})[from_stored(sidecar)] = (size, time)
        return found

    def set_sidecar(self, file: Location, sidecar: SourceFile, lines: Sequence[Line]) -> bool:
        """False if that file holds no video of the store."""
        origin = {"file": to_bytes(file), "sidecar": to_bytes(sidecar.path)}
        with self._engine.begin() as connection:
            held = sa.select(videos).join(files).where(files.c.path == origin["file"])
            video = connection.execute(held).first()
            if video is not None:
                connection.execute(tracks.delete().filter_by(**origin))
                state = {"size_bytes": sidecar.size_bytes, "modified_ns": sidecar.modified_ns}
                inside = [line for line in lines if (line.start or 0) < video.duration_seconds]
                add_track(connection, video.number, inside, **origin, **state)
        return video is not None

    def drop_sidecar(self, file: Location, sidecar: Location) -> None:
        with self._engine.begin() as connection:
            connection.execute(
                tracks.delete().filter_by(file=to_bytes(file), sidecar=to_bytes(sidecar))
            )

    def untranscribed(self, speech_model: str) -> set[int]:
        """The numbers of the videos with sound that this model has not heard."""
        heard = sa.exists().where(
            tracks.c.video == videos.c.number, tracks.c.speech_model == speech_model
        )
        query = sa.select(videos.c.number).where(videos.c.has_sound, ~heard)
        with self._engine.connect() as connection:
            return set(connection.scalars(query))

    def set_transcript(self, video: int, speech_model: str, lines: Sequence[Line]) -> None:
        with self._engine.begin() as connection:
            connection.execute(
                tracks.delete().where(tracks.c.video == video, tracks.c.speech_model.is_not(None))
            )
            add_track(connection, video, lines, speech_model=speech_model)
