import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp import InputError
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.head.torch_head import TorchHead
from gtpsearch.gtp.training import trainer
from gtpsearch.gtp.training.evaluation import evaluate_moments
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.loss import reward
from gtpsearch.gtp.training.sampler import Sampler
from tests.helpers import made_up_sentence, unit_rows


def scene(seed, clips=6):
    sentence = made_up_sentence(seed=seed)
    features = 0.15 * sentence.vector + 0.9 * unit_rows(1, seed) + 0.4 * unit_rows(clips, seed + 50)
    return Scene([sentence], features.astype(np.float16), np.ones(clips, bool), f"source {seed}")


def timed(seed, clips, first):
    """Its sentence's vector says nothing about the right clips, so only training can find them."""
    right = (np.arange(clips) >= first) & (np.arange(clips) < first + 3)
    features = unit_rows(clips, seed)
    features[right] = 0.9 * unit_rows(1, 500) + 0.4 * features[right]
    return Moment(made_up_sentence(seed=seed), features, right, np.ones(clips, bool), str(seed))


SCENES = [scene(seed, clips) for seed, clips in enumerate([1, 2, 6, 9, 15])]


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(trainer, "_BATCH", 4)
    monkeypatch.setattr(trainer, "_STEPS_PER_CHECKPOINT", 2)


def train(out, *, seed=0, stop_after=None):
    done = []

    def on_step(step):
        done.append(step.done)
        if step.done == stop_after:
            raise KeyboardInterrupt

    trainer.train(SCENES, [], out, start=None, steps=5, seed=seed, on_step=on_step)
    return done


@pytest.mark.slow
def test_training_is_seeded_and_resumes_to_the_same_head(tmp_path):
    train(tmp_path / "unbroken")
    train(tmp_path / "other", seed=1)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", stop_after=3)
    with pytest.raises(InputError, match="a run with other labels or options"):
        train(tmp_path / "resumed", seed=1)
    assert train(tmp_path / "resumed") == [3, 4, 5]
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert files.keys() == {"unbroken", "other", "resumed"}
    assert files["resumed"] == files["unbroken"] != files["other"]


@pytest.mark.slow
def test_training_on_timed_sentences_carries_over_to_other_videos(tmp_path):
    seen, unseen = ([timed(seed, 20, seed % 17) for seed in range(n, n + 20)] for n in (0, 20))
    before = evaluate_moments(open_head(SHIPPED_HEAD, "cpu"), unseen)["head"].f1.mean
    head = trainer.train([], seen, tmp_path / "head", start=None, steps=60, seed=0)
    assert evaluate_moments(TorchHead(head), unseen)["head"].f1.mean > max(0.9, before)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_every_example_fits_the_head_and_has_a_right_clip(seed, scenes):
    sampler = Sampler(SCENES[:scenes], [timed(0, 500, 497), timed(1, 3, 0)])
    for moment in sampler.batch(8, np.random.default_rng(seed)):
        assert len(moment.features) == len(moment.right) == len(moment.pickable) <= 128
        assert (moment.right & moment.pickable).any()
        assert np.isfinite(moment.features).all()


def test_one_captioned_video_is_too_little():
    with pytest.raises(InputError, match="two captioned videos"):
        Sampler(SCENES[:1], [])


def test_the_reward_favours_variety_but_never_dropping_a_right_clip():
    features = torch.from_numpy(unit_rows(8)).float()
    features[1] = features[0]
    right = torch.tensor([[1.0, 1, 1, 0, 0, 0, 0, 0]])
    tries = [[0, 1, 2, 8, 8], [0, 2, 8, 8, 8], [0, 1, 8, 8, 8], [0, 8, 8, 8, 8], [5, 8, 8, 8, 8]]
    (rewards,) = reward(torch.tensor([tries]), right, features[None]).tolist()
    assert rewards == sorted(set(rewards), reverse=True)
    assert rewards[-1] <= 0
