"""The few videos that no segment holds yet. Their exact features are kept in memory."""

from collections.abc import Iterator

import numpy as np

from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.indexer.store.clips import Features, read_features
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.vectors.faiss.segment import Hits, Numbers

MOST_ROWS = 20_000
"""A store with no more than this, which is some ten hours, has no files and is searched exactly."""


class Recent:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: dict[int, tuple[int, Features]] = {}
        self._joined: tuple[Floats, Numbers, Numbers] | None = None

    def hold(self, numbers: Numbers, saved_us: Numbers) -> bool:
        """These videos and no others. If they are too many, it holds none and returns False."""
        some, are_more = next(self.batches(numbers, saved_us))
        held = {} if are_more else {n: (int(saved_us[n]), one) for n, one in some.items()}
        if [(n, one[0]) for n, one in held.items()] != [(n, o[0]) for n, o in self._held.items()]:
            self._held, self._joined = held, None
        return not are_more

    def batches(
        self, numbers: Numbers, saved_us: Numbers
    ) -> Iterator[tuple[dict[int, Features], bool]]:
        """Their features, each batch with whether it is too large to hold. The last is not."""
        known = np.array(list(self._held), np.int64)
        some = {
            number: self._held[number][1]
            for number in known[np.isin(known, numbers)].tolist()
            if self._held[number][0] == saved_us[number]
        }
        rows = sum(len(features.rows) for features in some.values())
        for number, features in read_features(self._store, numbers[~np.isin(numbers, list(some))]):
            some[number] = features
            if (rows := rows + len(features.rows)) > MOST_ROWS:
                yield some, True
                some, rows = {}, 0
        yield some, False

    def scan(self, vector: Floats) -> Hits:
        """Each video's nearest clips, with their cosines."""
        if not self._held:
            return Hits.joined([])
        if self._joined is None:
            rows, clips = zip(*(features for _, features in self._held.values()), strict=True)
            counts = np.array(list(map(len, rows)))
            self._joined = widened(np.concatenate(rows)), np.concatenate(clips), counts
        features, places, counts = self._joined
        cosines = features @ vector
        best = np.maximum.reduceat(cosines, counts.cumsum() - counts)
        hits = Hits(cosines, np.repeat(list(self._held), counts), places)
        return hits.only(cosines == np.repeat(best, counts))
