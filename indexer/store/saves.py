"""When each video's features were saved. Vector indexes go by that to follow the store."""

from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gtpsearch.indexer.outputs import CLIPS
from gtpsearch.indexer.store.clips import plain_rows
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import LATEST_SAVE, done
from gtpsearch.indexer.store.schema import REMOVALS, settings, videos

_VIDEOS_PER_READ = 20_000
_COUNT = sa.select(sa.func.count()).select_from(videos)
_REMOVALS = sa.select(settings.c.value).where(settings.c.name == REMOVALS)


class ClipsState(NamedTuple):
    """It changes whenever a video comes, goes or gets new features.

    The `mark` stays the same as long as all that changed has a later time.
    """

    mark: str | int | None
    saved_us: int


def clips_state(store: Store) -> ClipsState:
    """It is cheap enough for every search. Format 1 has no times, so its videos are counted."""
    with store.connect() as connection:
        if store.format_in(connection) == 1:
            return ClipsState(connection.scalar(_COUNT), 0)
        mark = connection.scalar(_REMOVALS)
        return ClipsState(mark, connection.scalar(LATEST_SAVE, {"kind": CLIPS}) or 0)


def clips_saved(store: Store) -> dict[int, int]:
    """In order of number."""
    (times := SaveTimes(store)).refresh()
    numbers = np.flatnonzero(times.saved_us >= 0)
    return dict(zip(numbers.tolist(), times.saved_us[numbers].tolist(), strict=True))


class SaveTimes:
    """`saved_us` is by video number. It is -1 where there is no video, as its last entry is."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._state: ClipsState | None = None
        self.saved_us: NDArray[np.int64] = np.full(1, -1)

    def refresh(self) -> None:
        """It reads only what is new, unless a video has gone."""
        before, state = self._state, clips_state(self._store)
        self._state = None  # Until the reading has succeeded.
        if before is None or before.mark != state.mark or before.saved_us > state.saved_us:
            self._read_all()
        elif before != state:
            rows = done(CLIPS, 2)
            self._read(sa.select(*rows.c["video", "saved_us"]).where(rows.c.saved_us > before[1]))
        self._state = state

    def _read_all(self) -> None:
        with self._store.connect() as connection:
            rows = done(CLIPS, self._store.format_in(connection))
            last = connection.scalar(sa.select(sa.func.max(videos.c.number))) or 0
        self.saved_us = np.full(last + 2, -1)
        for first in range(1, last + 1, _VIDEOS_PER_READ):
            some = rows.c.video.between(first, first + _VIDEOS_PER_READ - 1)
            self._read(sa.select(*rows.c["video", "saved_us"]).where(some))

    def _read(self, query: "sa.Select[int, int]") -> None:
        with self._store.connect() as connection:
            rows = plain_rows(connection.execute(query))
        numbers, times = np.array(rows, np.int64).reshape(-1, 2).T
        if (more := numbers.max(initial=0) + 2 - len(self.saved_us)) > 0:
            self.saved_us = np.pad(self.saved_us, (0, more), constant_values=-1)
        self.saved_us[numbers] = times
