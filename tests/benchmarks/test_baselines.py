"""The paper's baselines, on made-up features."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.paper.baselines import BASELINES, beautthumb, qare, ranknet, shared, vsem, windows
from gtpsearch.gtp.training.examples import Moment, Scene
from tests.helpers import made_up_sentence, unit_rows

PROMPTS = {
    text: made_up_sentence(seed=900 + number)
    for number, text in enumerate([beautthumb.GOOD, *beautthumb.FLAWS])
}


def scene(seed, clips=6):
    sentence = made_up_sentence(seed=seed)
    features = (
        0.15 * sentence.vector
        + 0.2 * PROMPTS[beautthumb.GOOD].vector
        + 0.9 * unit_rows(1, seed)
        + 0.3 * unit_rows(clips, seed + 2000)
    )
    return Scene([sentence], features.astype(np.float16), np.ones(clips, bool), f"source {seed}")


def video(lengths, target=0):
    """Of scenes unseen in training. It has no `right`, so a method that reads it fails."""
    scenes = [scene(100 + number, clips) for number, clips in enumerate(lengths)]
    features = np.concatenate([s.features for s in scenes])
    return Moment(scenes[target].sentences[0], features, None, np.ones(len(features), bool), "")


SCENES = [scene(seed, 5 + seed % 4) for seed in range(12)]


@pytest.fixture(scope="module", autouse=True)
def small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(beautthumb, "embed_cached", lambda _: PROMPTS)
        patch.setattr(shared, "_POOL_BATCHES", 4)
        for module in (ranknet, vsem, qare, windows):
            patch.setattr(module, "_STEPS", 4)
        yield


@pytest.fixture(scope="module")
def picks(small):
    return {name: method(SCENES, 0) for name, method in BASELINES.items()}


@pytest.mark.parametrize("name", BASELINES)
def test_a_video_of_any_length_gets_one_to_five_pickable_clips(picks, name):
    moments = [video(lengths) for lengths in ([1], [2], [3, 3], [20] * 20)]
    frozen, some = video([12]), video([6, 6])
    frozen.features[:] = frozen.features[0]
    some.pickable[:9] = False
    moments += [frozen, some]
    for clips, moment in zip(picks[name](moments), moments, strict=True):
        assert 1 <= len(clips) <= 5
        assert clips == sorted(set(clips))
        assert set(clips) <= set(np.flatnonzero(moment.pickable))
    assert picks[name]([replace(video([1]), pickable=np.zeros(1, bool))]) == [[0]]


@pytest.mark.parametrize("name", BASELINES)
def test_a_seed_gives_the_same_picks_again(picks, name):
    moments = [video([30] * 4, target) for target in range(4)]
    assert BASELINES[name](SCENES, 0)(moments) == picks[name](moments)


@pytest.mark.parametrize("name", ["VSEM", "QARE", "CTRL", "ACRN"])
def test_the_sentence_leads_to_its_scene(picks, name):
    for target, clips in enumerate(picks[name]([video([8] * 5, n) for n in range(5)])):
        # A window's normalised mean hardly changes for one stray clip.
        strays = 1 if name in ("CTRL", "ACRN") else 0
        assert sum(clip // 8 == target for clip in clips) >= 5 - strays


@pytest.mark.parametrize("name", ["BeautThumb", "RankNet"])
def test_the_sentence_is_ignored(picks, name):
    first, second = picks[name]([video([8] * 5, 0), video([8] * 5, 3)])
    assert first == second


@pytest.mark.parametrize("name", ["CTRL", "ACRN"])
def test_a_segment_is_contiguous_though_the_matches_are_scattered(picks, name):
    moment = video([8] * 5, 2)
    shuffled = moment.features[np.random.default_rng(0).permutation(40)]
    [clips] = picks[name]([replace(moment, features=shuffled)])
    assert clips == list(range(clips[0], clips[0] + 5))


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [((2, -1), [10, 11]), ((-3, 7), [10, 11, 12, 13, 14]), ((9, -9), [8, 9, 10, 11, 12])],
)
def test_offsets_move_the_ends_unless_they_cross(offsets, expected):
    def network(pooled, sentences):
        out = pooled.new_tensor([0, *offsets]).repeat(*pooled.shape[:2], 1)
        out[..., 0] = (pooled[:, :, 1] * sentences).sum(-1)
        return out

    assert windows._thumbnail(network, video([8, 5, 12], 1)) == expected


def test_ranknet_learns_what_right_clips_look_like(monkeypatch):
    def marked(seed):
        right, features = np.arange(20) // 5 == seed % 4, unit_rows(20, seed)
        features[right] = 0.7 * (features[right] + unit_rows(1, 500))
        return Moment(made_up_sentence(), features, right, np.ones(20, bool), "")

    monkeypatch.setattr(shared, "reel_pool", lambda *_: [marked(seed) for seed in range(20)])
    assert ranknet.fit([], 0)([marked(22)]) == [[10, 11, 12, 13, 14]]


@pytest.mark.parametrize("flaw", beautthumb.FLAWS)
def test_beautthumb_drops_a_flawed_clip(picks, flaw):
    moment = video([1] * 5)
    moment.features[2] = PROMPTS[flaw].vector
    assert picks["BeautThumb"]([moment]) == [[0, 1, 3, 4]]


def test_beautthumb_takes_the_stillest_clip_of_a_scene(picks):
    moment = video([8] * 5)
    moment.features[3:6] = moment.features[4]
    [clips] = picks["BeautThumb"]([moment])
    assert 4 in clips
    assert len({clip // 8 for clip in clips}) >= 4
