"""Leave repeats out of a vector index. Still scenes and the quick pass both repeat a feature."""

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Halves, widened

_STILL_COSINE = 0.995  # Noise leaves most frames of a still scene this alike. Motion hardly any.
_NEIGHBOURS_COSINE = 0.975  # Two that are that close to a third are closer than this.


def distinct_rows(features: Halves, *, also_near: bool) -> NDArray[np.intp]:
    """The first of equal rows. `also_near` drops those that are nearly the last one kept."""
    firsts: dict[bytes, int] = {}
    for row, feature in enumerate(features):
        firsts.setdefault(feature.tobytes(), row)
    rows = np.array(list(firsts.values()))
    if not also_near:
        return rows
    wide, kept, last = widened(features[rows]), np.ones(len(rows), bool), 0
    to_next = np.einsum("ij,ij->i", wide[:-1], wide[1:])
    for place in np.flatnonzero(to_next > _NEIGHBOURS_COSINE).tolist():
        last = place if kept[place] else last
        # In double precision this is exact, so that every machine keeps the same rows.
        kept[place + 1] = wide[place + 1] @ wide[last].astype(np.float64) < _STILL_COSINE
    return rows[kept]
