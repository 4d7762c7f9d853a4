"""BeautThumb: Song et al., "To Click or Not To Click", 2016. It ignores the sentence.

Drop dark, blurry and blank clips (at most 15% for each flaw), make five clusters of the rest, and
take the stillest clip of each. This follows the authors' code (github.com/yahoo/hecate), which
learns nothing; the paper's text was not at hand. Departures from that code:

- There are no pixels. A clip has a flaw if it is closer to the flaw's prompt than to a good
  photo's. Clusters and stillness use features, not histograms and frame differences.
- Clips are 2 s apart, so there is no filter for transitions and no thinning to one frame for each
  sub-shot. A clip beside a cut still loses, since it is not still.
- k-means starts from random clips, not by k-means++.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq

from benchmarks.paper.baselines.shared import candidates
from benchmarks.paper.data import Pick
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.timeline import MAX_PICKS
from gtpsearch.gtp.training.examples import Moment, Scene

GOOD = "a sharp, well-lit photo"
FLAWS = ("a very dark photo", "a blurry, out-of-focus photo", "a blank screen of one colour")

_MAX_FLAWED_SHARE = 0.15
_RESTARTS = 5


def fit(scenes: Sequence[Scene], seed: int) -> Pick:
    prompts = embed_cached([GOOD, *FLAWS])
    flaws = np.stack([prompts[flaw].vector - prompts[GOOD].vector for flaw in FLAWS])

    def pick(moments: Sequence[Moment]) -> list[list[int]]:
        videos = {id(m.features): m for m in moments}  # The sentences of one video share its array.
        picks = {video: _thumbnail(m, flaws, seed) for video, m in videos.items()}
        return [picks[id(m.features)] for m in moments]

    return pick


def _thumbnail(moment: Moment, flaws: NDArray[np.float32], seed: int) -> list[int]:
    features, clips = moment.features.astype(np.float32), candidates(moment)
    clips = clips[_sound(flaws @ features[clips].T)]
    if len(clips) <= MAX_PICKS:
        return clips.tolist()
    changes = np.pad(np.linalg.norm(np.diff(features, axis=0), axis=1), 1, "edge")
    motion = changes[:-1] + changes[1:]
    centres, _ = kmeans(features[clips], MAX_PICKS, _RESTARTS, seed=seed)
    labels, _ = vq(features[clips], centres)
    clusters = (clips[labels == label] for label in np.unique(labels))
    return sorted(int(cluster[motion[cluster].argmin()]) for cluster in clusters)


def _sound(flawed: NDArray[np.floating]) -> NDArray[np.bool_]:
    """From how much each clip shows each flaw (flaws, T). If none is sound, all will do."""
    ranks = np.argsort(np.argsort(-flawed, kind="stable"))
    worst = ranks < math.ceil(_MAX_FLAWED_SHARE * flawed.shape[1])
    bad = (worst & (flawed > 0)).any(0)
    return ~bad | bad.all()
