"""The six baselines of the GTP paper, rebuilt on the backbone's features.

None has its own encoders: a clip is its frozen feature and a sentence its frozen vector. Those that
learn do so from GTP's reels, not from their papers' data. Like GTP, all pass over unpickable clips.
"""

from benchmarks.paper.baselines import acrn, beautthumb, ctrl, qare, ranknet, vsem
from benchmarks.paper.data import Method

BASELINES: dict[str, Method] = {
    "BeautThumb": beautthumb.fit,
    "RankNet": ranknet.fit,
    "VSEM": vsem.fit,
    "QARE": qare.fit,
    "CTRL": ctrl.fit,
    "ACRN": acrn.fit,
}
