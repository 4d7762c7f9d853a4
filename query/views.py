"""Views: each frame that the backbone has seen, with the stretch of its shot that it stands for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.head.selection import BLANK_CONTRAST
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, cosines_of
from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.store.clips import StoredClips
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.shots import StoredShots, read_with_shots

Places = NDArray[np.intp]


class Views:
    """Arrays in time order. A view's frame is at `seconds`, in a `clip` and a `shot`.

    It stands for the time from `start` to `end`. Those lie on a cut or on the grid. No view stands
    for a transition. Its `row` is its clip's number, unless it is a short shot's own.
    """

    def __init__(self, video: Video, clips: StoredClips, shots: StoredShots) -> None:
        self.video, self.stored, self.shots = video, clips, shots
        has_own = ~np.isnan(shots.seconds)
        counts = shots.clips + has_own
        self.shot: Places = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(self.shot)) - (counts.cumsum() - counts)[self.shot]
        self.clip: Places = shots.clip[self.shot] + place
        own, grid = has_own[self.shot], (self.clip * CLIP_SECONDS).astype(float)
        self.row: Places = np.where(own, video.clip_count + own.cumsum() - 1, self.clip)
        self.start = np.where(place == 0, shots.start[self.shot], grid)
        self.end = np.where(
            place == counts[self.shot] - 1, shots.end[self.shot], grid + CLIP_SECONDS
        )
        middle = grid + CLIP_SECONDS / 2
        seen = np.where(middle < video.duration_seconds, middle, grid)
        inside = seen.clip(self.start, self.end - 3 * FRAME_TOLERANCE_SECONDS)
        self.seconds = np.where(own, shots.seconds[self.shot], inside)
        self.contrast = np.concatenate([clips.contrasts, shots.contrast[has_own]])[self.row]

    @classmethod
    def read(cls, store: Store, video: Video) -> "Views":
        """Raises GoneError if the video has just been pruned."""
        return cls(video, *read_with_shots(store, video))

    def __len__(self) -> int:
        return len(self.row)

    @property
    def visible(self) -> NDArray[np.bool_]:
        """Blank views count only for want of others."""
        visible = self.contrast >= BLANK_CONTRAST
        return visible if visible.any() else ~visible

    def features(self, places: Places | Sequence[int] | slice = slice(None)) -> Halves:
        rows, count = self.row[places], self.video.clip_count
        features = self.stored.features.take(rows, 0, mode="clip")
        features[rows >= count] = self.shots.features[rows[rows >= count] - count]
        return features

    def cosines(self, vector: Floats) -> Floats:
        """By row."""
        parts = (self.stored.features, self.shots.features)
        return np.concatenate([cosines_of(part, vector) for part in parts if len(part)])

    def between(self, start: float, end: float) -> range:
        """The places of those that stand for any of this time."""
        return range(self.end.searchsorted(start, "right"), self.start.searchsorted(end))

    def standing_in(self, merits: NDArray[np.floating]) -> tuple[StoredClips, Places]:
        """The clips, each with the features of its best view, and the rows that those came from.

        `merits` go by row.
        """
        rows, stored = np.arange(self.video.clip_count), self.stored
        merit = np.full(len(rows), -np.inf)
        on_grid = self.row < len(rows)
        merit[self.clip[on_grid]] = merits[self.row[on_grid]]
        better = np.flatnonzero(~on_grid & self.visible & (merits[self.row] > merit[self.clip]))
        if not len(better):
            return stored, rows
        better = better[np.argsort(merits[self.row[better]], kind="stable")]
        features, contrasts = stored.features.copy(), stored.contrasts.copy()
        clips = self.clip[better]
        features[clips], contrasts[clips] = self.features(better), self.contrast[better]
        rows[clips] = self.row[better]
        return replace(stored, features=features, contrasts=contrasts), rows
