import numpy as np
import pytest

from gtpsearch.gtp.head.torch_head import TorchHead
from gtpsearch.gtp.training.evaluation import evaluate_moments, plain_reels
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.metrics import bootstrap, moment_f1, right_clips
from tests.helpers import made_up_sentence, random_head, unit_rows


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [(0, 4, [0, 1]), (1, 5, [0, 1, 2]), (1.1, 4.9, [1]), (5.2, 99, [3]), (8, 99, [])],
)
def test_a_clip_is_right_with_a_second_inside(start, end, expected):
    assert np.flatnonzero(right_clips(start, end, 8.5)).tolist() == expected


def test_moment_f1():
    right = np.arange(20) < 8
    assert moment_f1([0, 1, 2, 3, 4], right) == 1
    assert moment_f1([19], right) == 0
    precision, recall = 2 / 3, 2 / 5
    assert moment_f1([0, 1, 19], right) == pytest.approx(2 / (1 / precision + 1 / recall))


def test_bootstrap_resamples_whole_videos():
    values = np.repeat(np.random.default_rng(0).normal(size=100), 9)
    for groups, count in ((np.arange(900), 900), (np.arange(900) // 9, 100)):
        estimate = bootstrap(values, groups.tolist())
        assert estimate.mean == pytest.approx(values.mean())
        width = 2 * 1.96 * values.std() / np.sqrt(count)
        assert estimate.high - estimate.low == pytest.approx(width, rel=0.1)


def test_baselines():
    cosines = np.zeros(20)
    cosines[9:14] = 0.19  # The right run, and five lone peaks that are slightly higher.
    cosines[[2, 4, 6, 16, 18]] = 0.2
    vector = unit_rows(1)[0]
    right = (np.arange(20) >= 9) & (np.arange(20) < 14)
    features = (cosines[:, None] * vector).astype(np.float16)
    moment = Moment(made_up_sentence(vector=vector), features, right, np.ones(20, bool), "a")
    scores = evaluate_moments(TorchHead(random_head()), [moment])
    assert scores["cosine"].f1.mean == scores["clips 2 to 6"].holds_right_clip.mean == 0
    assert scores["smoothed cosine"].f1.mean == pytest.approx(0.6)
    assert scores["smoothed cosine"].head_lead.mean == pytest.approx(scores["head"].f1.mean - 0.6)


def test_reels_hold_eight_sources_of_at_most_twenty_seconds():
    scenes = [
        Scene([made_up_sentence(seed=n)], unit_rows(3 + n, n), np.ones(3 + n, bool), str(n))
        for n in range(12)
    ]
    assert plain_reels(scenes[:1] * 3) == []
    moments = plain_reels(scenes)[:8]
    assert len({moment.source for moment in moments}) == 8
    assert (sum(moment.right.astype(int) for moment in moments) == 1).all()
    for moment in moments:
        scene = scenes[int(moment.source)]
        assert np.array_equal(moment.features[moment.right], scene.features[:10])
        assert moment.sentence is scene.sentences[0]
