"""The queue of tasks, and the thumbnails that people chose for them."""

import contextlib
import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_name, clean_sentence
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.gtp.training.agreement import consistency, most_agreed
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.schema import annotations, tasks, videos

ANNOTATORS_PER_TASK = 4

_STOPS = ".!?\u2026\u3002\uff01\uff1f"


@dataclass(frozen=True)
class Task:
    """`thumbnails` has each annotator's clips, the latest last."""

    number: int
    video_id: str
    sentence: str
    thumbnails: dict[str, list[int]]

    @property
    def starts(self) -> dict[str, list[int]]:
        """The same, in seconds."""
        return {name: [CLIP_SECONDS * c for c in clips] for name, clips in self.thumbnails.items()}

    @property
    def consistency(self) -> float | None:
        return consistency(list(self.thumbnails.values()))

    @property
    def shown(self) -> list[str]:
        """The annotators whose choice a search shows: the one that agrees best with the others."""
        best = most_agreed(list(self.thumbnails.values())) if self.thumbnails else None
        return [name for name, clips in self.thumbnails.items() if sorted(clips) == best]


class Annotations:
    """They need no lock on the store. A pruned video's wait, unseen, until it is indexed again."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add_task(self, video: Video, text: str) -> Task:
        """Or give the one that there is."""
        if known := self.all(video, text):
            return max(known, key=lambda task: (bool(task.thumbnails), task.number))
        sentence = clean_sentence(text)
        key = hashlib.sha256(f"{video.id} {sentence}".encode()).hexdigest()
        with (
            contextlib.suppress(sa.exc.IntegrityError),
            self._store.database.engine.begin() as connection,
        ):
            connection.execute(tasks.insert().values(video_id=video.id, sentence=sentence, key=key))
        return self._tasks(tasks.c.key == key)[0]

    def annotate(self, video: Video, text: str, annotator: str, clips: Sequence[int]) -> Task:
        """Replaces what this annotator chose before."""
        name = self._known_name(annotator)
        if max(clips) >= video.clip_count:
            raise InputError(f"A clip lies outside the video's {video.duration_seconds:g} s.")
        task = self.add_task(video, text)
        row = {"task": task.number, "annotator": name}
        with self._store.database.engine.begin() as connection:
            connection.execute(annotations.delete().filter_by(**row))
            connection.execute(
                annotations.insert().values(**row, clips=json.dumps(clips), saved=time.time())
            )
        return self._tasks(tasks.c.number == task.number)[0]

    def queue(self, annotator: str, after: int = 0) -> tuple[Task | None, int]:
        """The next task that this annotator has not done and that wants more, and how many do."""
        own = annotations.c.task == tasks.c.number
        wanting = (
            tasks.c.number > after,
            ~sa.exists().where(own, annotations.c.annotator == self._known_name(annotator)),
            sa.select(sa.func.count()).where(own).scalar_subquery() < ANNOTATORS_PER_TASK,
            tasks.c.video_id.in_(sa.select(videos.c.id)),
        )
        query = sa.select(sa.func.min(tasks.c.number), sa.func.count()).where(*wanting)
        with self._store.connect() as connection:
            first, count = connection.execute(query).one()
        return next(iter(self._tasks(tasks.c.number == first)), None), count

    def all(self, video: Video | None = None, text: str | None = None) -> list[Task]:
        """Or those of one video, or of one sentence with or without a full stop."""
        conditions = [] if video is None else [tasks.c.video_id == video.id]
        if text is not None:
            bare = (sentence := clean_sentence(text)).rstrip(_STOPS + " ") or sentence
            spellings = {sentence, *(bare + stop for stop in ("", "...", *_STOPS))}
            conditions.append(tasks.c.sentence.in_(spellings))
        return self._tasks(*conditions)

    def withdraw(self, number: int, annotator: str) -> None:
        """Take back what one annotator chose. The task stays."""
        row = {"task": number, "annotator": self._known_name(annotator)}
        with self._store.database.engine.begin() as connection:
            connection.execute(annotations.delete().filter_by(**row))

    def remove_task(self, number: int) -> None:
        """With all that was chosen for it."""
        with self._store.database.engine.begin() as connection:
            connection.execute(annotations.delete().filter_by(task=number))
            connection.execute(tasks.delete().filter_by(number=number))

    def export(self) -> Iterator[str]:
        """Lines of a label file, for `train` and `eval`."""
        for task in self.all():
            video = self._store.video_with_id(task.video_id)
            if task.thumbnails and video and (path := self._store.path_of(video)):
                line = {"video": str(path), "query": task.sentence, "thumbnails": task.starts}
                yield json.dumps({**line, "consistency": task.consistency}) + "\n"

    def _known_name(self, annotator: str) -> str:
        """As it was first typed, so that "ann" is not a second annotator beside "Ann"."""
        name = clean_name(annotator, "the annotator")
        with self._store.connect() as connection:
            names = connection.scalars(sa.select(annotations.c.annotator).distinct()).all()
        return next((known for known in names if known.casefold() == name.casefold()), name)

    def _tasks(self, *conditions: sa.ColumnElement[bool]) -> list[Task]:
        query = (
            sa.select(tasks, annotations.c.annotator, annotations.c.clips)
            .outerjoin(annotations)
            .where(tasks.c.video_id.in_(sa.select(videos.c.id)), *conditions)
            .order_by(tasks.c.number, annotations.c.saved)
        )
        found: dict[int, Task] = {}
        with self._store.connect() as connection:
            for number, video_id, sentence, _, annotator, clips in connection.execute(query):
                task = found.setdefault(number, Task(number, video_id, sentence, {}))
                if annotator is not None:
                    task.thumbnails[annotator] = json.loads(clips)
        return list(found.values())
