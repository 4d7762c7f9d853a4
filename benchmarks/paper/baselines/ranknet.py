"""RankNet: Gygli, Song and Cao, "Video2GIF", CVPR 2016. It ignores the sentence.

Layers of 512 and 128 units score each clip, and learn by a Huber loss to rank a video's right clips
above its others. The five best are taken. The layers are those of the authors' code
(github.com/gyglim/video2gif_code), and the kind of loss is from the paper's abstract; its margin
and threshold, and the dropout, were not checked against a source. Departures:

- It scores clips, not shots, and is one network with no context features.
- The loss does not adapt to popularity, which reels lack.
- Any scene may be a reel's right one, so there is little for it to learn.
"""

from collections.abc import Sequence

from torch import Tensor, nn

from benchmarks.paper.baselines import shared
from benchmarks.paper.data import Pick
from gtpsearch.gtp.training.examples import Scene

_STEPS = 200
_RATE = 1e-3


def fit(scenes: Sequence[Scene], seed: int) -> Pick:
    random = shared.seeded(seed)
    reels = shared.reel_pool(scenes, random)
    network = nn.Sequential(
        nn.Linear(shared.WIDTH, 512),
        nn.ReLU(),
        nn.Dropout(0.25),
        nn.Linear(512, 128),
        nn.ReLU(),
        nn.Linear(128, 1),
    )

    def loss() -> Tensor:
        _, right, wrong = shared.triplets(reels, random)
        return shared.huber_rank_loss(network(right) - network(wrong), 1)

    shared.train(network, loss, steps=_STEPS, rate=_RATE)
    return shared.top_five(network, lambda scores, _: scores[:, 0])
