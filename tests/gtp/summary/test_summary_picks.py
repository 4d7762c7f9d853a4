"""Choosing a summary's clips, on made-up features."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp import InputError
from gtpsearch.gtp.summary import dpp
from gtpsearch.gtp.summary.concepts import scenario_of
from gtpsearch.gtp.summary.picks import summary_clips
from gtpsearch.gtp.summary.request import Length, concepts_of
from tests.helpers import unit_rows


def footage(scenes, clips=4):
    rows = unit_rows(max(scenes) + 1)[np.repeat(scenes, clips)].astype(float)
    rows += 0.3 * unit_rows(len(rows), 1) + unit_rows(1, 2)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


def scenes_picked(scenes, concepts, count, clips=4):
    of_clip = np.repeat(scenes, clips)
    relevance = np.array([np.isin(of_clip, c) for c in concepts], np.float32).reshape(
        -1, len(of_clip)
    )
    return of_clip[summary_clips(footage(scenes, clips), of_clip >= 0, relevance, count)].tolist()


def test_each_pick_is_the_one_that_raises_the_determinant_most():
    features = footage(range(6)).astype(float)
    quality = np.random.default_rng(0).uniform(0.5, 1, 24).astype(np.float32)
    gaps = np.abs(np.arange(24) - np.arange(24)[:, None])
    similarity = 0.97 * np.exp((features @ features.T - 1) / 0.3) + 0.03 * np.exp(-gaps / 30)
    kernel = similarity * np.sqrt(quality * quality[:, None])
    process, picks = dpp.SequentialDpp(features.astype(np.float16), quality[None]), []
    for _ in range(12):
        volumes = [np.linalg.det(kernel[np.ix_([*picks, c], [*picks, c])]) for c in range(24)]
        picks.append(process.best(0))
        assert volumes[picks[-1]] == pytest.approx(max(volumes), rel=0.01)
        process.add(picks[-1])


def test_only_nearby_picks_make_a_clip_a_repeat():
    process = dpp.SequentialDpp(footage([0], 600), np.ones((1, 600), np.float32))
    process.add(10)
    assert process.novelty[11:300].max() < 0.5
    assert process.novelty[300:].min() == 1


def test_without_a_query_every_scene_gets_a_clip():
    assert scenes_picked(range(6), [], 6) == list(range(6))


def test_a_rare_concept_is_not_crowded_out_and_the_story_keeps_a_third():
    picked = scenes_picked(range(20), [range(10), [15]], 9)
    assert picked.count(15) == 3
    assert len(set(picked)) == 7


def test_clips_that_show_both_concepts_come_first():
    assert scenes_picked(range(6), [[0, 3], [3, 5]], 1) == [3]


def test_a_long_summary_is_made_of_longer_shots():
    assert set(np.bincount(scenes_picked(range(100), [], 40))) == {0, 2}


@pytest.mark.slow
@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 3), st.booleans())
def test_exactly_the_length_in_order_and_no_blank_while_others_are_left(
    clips, count, concepts, still
):
    random = np.random.default_rng(clips)
    features = footage([0], 1).repeat(clips, 0) if still else footage(range(100))[:clips]
    pickable = random.random(clips) > 0.2
    relevance = (random.random((concepts, clips)) * pickable).astype(np.float32)
    picks = summary_clips(features, pickable, relevance, count)
    assert picks == sorted(set(picks))
    assert len(picks) == min(count, clips)
    assert pickable[picks].sum() == min(len(picks), pickable.sum())


@pytest.mark.parametrize(
    ("shown", "scenario"),
    [
        ([[1, 1], [0, 1]], "together"),
        ([[1, 0], [0, 1]], "apart"),
        ([[1, 0], [0, 0]], "some"),
        ([[0, 0]], "none"),
        ([], "none"),
    ],
)
def test_scenarios(shown, scenario):
    assert scenario_of(np.array(shown, bool)) == scenario


@pytest.mark.parametrize(
    ("query", "concepts"),
    [
        (" Dog,coffee cup ,, dog, ", ["dog", "coffee cup"]),
        ("犬、猫", ["犬", "猫"]),
        ("at dusk, a dog runs on the beach", ["at dusk, a dog runs on the beach"]),
        (" ", []),
    ],
)
def test_queries(query, concepts):
    assert concepts_of(query) == concepts


@pytest.mark.parametrize(
    ("length", "clips"),
    [
        (None, 36),
        ("2%", 36),
        (" 0.5 % ", 9),
        ("91S", 45),
        (90, 45),
        ("1.5min", 45),
        ("1:30", 45),
        ("2h", 1800),
    ],
)
def test_lengths(length, clips):
    assert Length.of(length).clips(3600, 1800) == clips


@pytest.mark.parametrize("length", ["0%", "101%", "1s", "-5", "nan", "1,5%", "long", "0.02"])
def test_bad_lengths(length):
    with pytest.raises(InputError, match="Give a share up to 100%"):
        Length.of(length)
