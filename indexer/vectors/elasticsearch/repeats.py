"""Keep copies of a vector off the server.

In Lucene's HNSW graph, copies take up each other's links, and searches then miss other vectors
(apache/lucene#13611). Still scenes and the quick pass both repeat a feature for many clips.
"""

import numpy as np

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, unit

_STILL_COSINE = 0.995  # Noise leaves most frames of a still scene this alike. Motion hardly any.
_NUDGE_LENGTH = 0.001


def distinct_rows(features: Halves, *, also_near: bool) -> list[int]:
    """The first of equal rows. `also_near` drops those that are nearly the last one kept."""
    kept, seen, last = [], set(), np.zeros(FEATURE_SIZE)
    for row, feature in enumerate(features):
        if (key := feature.tobytes()) not in seen:
            seen.add(key)
            # In double precision this is exact, so that every machine keeps the same rows.
            if not also_near or feature @ last < _STILL_COSINE:
                kept.append(row)
                last = feature.astype(np.float64)
    return kept


def nudge(video: int) -> Floats:
    """To add to a video's features, so that its black frames or title card are no other's."""
    return _NUDGE_LENGTH * unit(np.random.default_rng(video).normal(size=FEATURE_SIZE))
