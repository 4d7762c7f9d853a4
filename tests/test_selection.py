import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp.assets import SHIPPED_HEAD
from gtpsearch.gtp.errors import ModelError
from gtpsearch.gtp.head_file import load_head, save_head
from gtpsearch.gtp.network.batch import Batch
from gtpsearch.gtp.selection import excerpt, pickable_clips, select
from gtpsearch.gtp.timeline import WINDOW_CLIPS, encoding_windows
from tests.helpers import made_up_sentence, random_head, unit_rows

HEADS = {"shipped": load_head(SHIPPED_HEAD), "random": random_head()}
videos = st.tuples(st.integers(1, 160), st.integers(0, 12), st.booleans(), st.integers(0, 99))


def made_up_excerpt(head, clips, words, still, seed):
    features = unit_rows(clips, seed)
    if still:
        features[:] = features[0]
    pickable = np.random.default_rng(seed).random(clips) < 0.9
    pickable[seed % clips] = True
    return excerpt(made_up_sentence(words, seed), features, head.encode_video(features), pickable)


def scene_in_noise(clips, scene):
    """Features with cosine 0.15 to the sentence in `scene`, and about 0 elsewhere."""
    sentence = made_up_sentence()
    vector, common = sentence.vector.numpy(), unit_rows(1, 7)
    own = unit_rows(clips, 8).astype(np.float32)
    own[scene] = own[scene][0] + 0.3 * own[scene]
    features = 0.75 * common + 0.65 * own
    features -= 0.7 * (features @ vector)[:, None] * vector
    features[scene] += 0.15 * vector
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return sentence, features.astype(np.float16)


@pytest.mark.parametrize("name", HEADS)
@given(st.lists(videos, min_size=2, max_size=4))
def test_picks_are_the_same_alone_and_in_any_batch(name, specs):
    head = HEADS[name]
    excerpts = [made_up_excerpt(head, *spec) for spec in specs]
    for one, together in zip(excerpts, select(head, excerpts), strict=True):
        (alone,) = select(head, [one])
        assert [pick.clip for pick in alone] == [pick.clip for pick in together]
        assert [p.chance for p in alone] == pytest.approx([p.chance for p in together], abs=1e-3)


@pytest.mark.parametrize("name", HEADS)
@given(videos)
def test_picks_are_one_to_five_distinct_pickable_and_in_order(name, spec):
    one = made_up_excerpt(HEADS[name], *spec)
    clips = [pick.clip for pick in select(HEADS[name], [one])[0]]
    assert 1 <= len(clips) <= 5
    assert clips == sorted(set(clips))
    assert set(clips) <= set(one.clips[one.pickable.numpy()])


@pytest.mark.parametrize("first", [0, 901, 1796])
def test_a_short_scene_is_found_in_an_hour(first):
    head, scene = HEADS["shipped"], slice(first, first + 4)
    sentence, features = scene_in_noise(1800, scene)
    one = excerpt(sentence, features, head.encode_video(features), np.ones(1800, bool))
    assert len(one.clips) == WINDOW_CLIPS
    assert [pick.clip for pick in select(head, [one])[0]] == list(range(1800))[scene]


def test_the_head_runs_on_another_device_without_waiting_for_the_host():
    """The meta device has no values, so reading one, or mixing in a CPU tensor, raises."""
    head = load_head(SHIPPED_HEAD, "meta")
    features = [torch.from_numpy(unit_rows(clips)) for clips in (3, 7)]
    batch = Batch.of(features, [made_up_sentence(2), made_up_sentence(0)]).to(head.device)
    output = head(batch, head.encode(batch.features, batch.clip_mask))
    assert output.picks.places.shape == (2, 1, 5)
    assert output.picks.places.is_meta


@given(st.integers(1, 1000))
def test_encoding_windows_keep_each_clip_once(count):
    clips = list(range(count))
    windows = list(encoding_windows(count))
    assert [clip for read, keep in windows for clip in clips[read][keep]] == clips
    assert all(len(clips[read]) <= WINDOW_CLIPS for read, _ in windows)


@pytest.mark.parametrize(
    ("contrasts", "seconds", "expected"),
    [
        ([50, 1, 50], 6, [True, False, True]),
        ([50, 50, 50], 4.1, [True, True, False]),
        ([0, 0, 50], 4.1, [False, False, True]),
        ([0, 0], 4, [True, True]),
        ([0], 0.1, [True]),
    ],
)
def test_blank_clips_and_slivers_are_a_last_resort(contrasts, seconds, expected):
    assert pickable_clips(np.array(contrasts), seconds).tolist() == expected


def test_a_head_survives_its_file(tmp_path):
    save_head(HEADS["random"], tmp_path / "head")
    torch.testing.assert_close(
        load_head(tmp_path / "head").state_dict(), HEADS["random"].state_dict()
    )


def test_other_files_are_not_taken_for_heads(tmp_path):
    (tmp_path / "text").write_text("hello")
    for path in (tmp_path / "text", SHIPPED_HEAD.with_name("bank.safetensors")):
        with pytest.raises(ModelError, match="is not a head written by"):
            load_head(path)
    with pytest.raises(ModelError, match="no head file"):
        load_head(tmp_path / "absent")
