from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp.backbone.spec import SHIPPED_BANK
from gtpsearch.gtp.errors import ModelError
from gtpsearch.gtp.head.file import SHIPPED_HEAD, HeadShape, read_head, write_head
from gtpsearch.gtp.head.network.batch import Batch
from gtpsearch.gtp.head.network.rowwise import sameness
from gtpsearch.gtp.head.onnx_head import OnnxHead
from gtpsearch.gtp.head.runner import Trace
from gtpsearch.gtp.head.selection import excerpt, open_head, pickable_clips, select
from gtpsearch.gtp.head.torch_head import TorchHead, load_head, save_head
from gtpsearch.gtp.timeline import WINDOW_CLIPS, encoding_windows
from tests.helpers import made_up_sentence, random_head, unit_rows

HEADS = {"shipped": open_head(SHIPPED_HEAD, "cpu"), "random": TorchHead(random_head())}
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
    vector, common = sentence.vector, unit_rows(1, 7)
    own = unit_rows(clips, 8).astype(np.float32)
    own[scene] = own[scene][0] + 0.3 * own[scene]
    features = 0.75 * common + 0.65 * own
    features -= 0.7 * (features @ vector)[:, None] * vector
    features[scene] += 0.15 * vector
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return sentence, features.astype(np.float16)


@pytest.mark.slow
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
    assert set(clips) <= set(one.clips[one.pickable])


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
    features = [unit_rows(clips) for clips in (3, 7)]
    sentences, pickable = [made_up_sentence(2), made_up_sentence(0)], [f.any(1) for f in features]
    batch = Batch.of(features, sentences, pickable, head.device)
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
    save_head(random_head(), tmp_path / "head")
    torch.testing.assert_close(
        load_head(tmp_path / "head").state_dict(), random_head().state_dict()
    )


@pytest.mark.parametrize("load", [load_head, partial(open_head, device="cpu")])
def test_other_files_are_not_taken_for_heads(tmp_path, load):
    (tmp_path / "text").write_text("hello")
    shipped = read_head(SHIPPED_HEAD)
    misshapen = shipped.weights | {"relevance.weight": np.zeros((1, 3), np.float32)}
    write_head(replace(shipped, path=tmp_path / "misshapen", weights=misshapen))
    for path in (tmp_path / "text", tmp_path / "misshapen", SHIPPED_BANK):
        with pytest.raises(ModelError, match="is not a head written by"):
            load(path)
    with pytest.raises(ModelError, match="no head file"):
        load(tmp_path / "absent")


@pytest.fixture(scope="module", params=["shipped", "own", "of format 1", "of another shape"])
def both_runtimes(request, tmp_path_factory):
    """The first three run on the shipped graphs. If they fail, run `gtpsearch.gtp.head.export`."""
    path = SHIPPED_HEAD
    if request.param != "shipped":
        shapes = {"own": HeadShape(), "of format 1": HeadShape(format=1)}
        head = random_head(1, shapes.get(request.param, HeadShape(16, 3)))
        for tensor in head.state_dict().values():  # No weight may be left out, or baked in.
            tensor += 0.02 * torch.randn_like(tensor)
        save_head(head, path := tmp_path_factory.mktemp("head") / "head")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GTPSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        return OnnxHead(read_head(path), 1), TorchHead(load_head(path))


def unpadded(trace, clips, words):
    places, chances, attention, graph, pointer = trace
    return Trace(
        places.clip(max=clips),
        chances[:clips],
        attention[:clips, :words],
        graph[:clips, :clips],
        pointer[:, [*range(clips), -1]],
    )


@pytest.mark.slow
@given(specs=st.lists(videos, min_size=1, max_size=4), cues_only=st.booleans())
def test_onnx_and_torch_give_the_same_picks(both_runtimes, specs, cues_only):
    excerpts = [[made_up_excerpt(head, *spec) for spec in specs] for head in both_runtimes]
    for first, second in zip(*excerpts, strict=True):
        np.testing.assert_allclose(first.encodings, second.encodings, atol=2e-3)
    traces = (head.run(excerpts[0], cues_only=cues_only) for head in both_runtimes)
    for one, *pair in zip(excerpts[0], *traces, strict=True):
        first, second = (unpadded(trace, len(one.clips), len(one.sentence.words)) for trace in pair)
        assert first.places.tolist() == second.places.tolist()
        for ours, theirs in zip(first[1:], second[1:], strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_sameness_is_the_upper_median_whatever_the_padding(lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    torch.manual_seed(0)
    similarity = torch.rand(len(lengths), max(lengths), max(lengths))
    expected = [
        rows[:n, :n].flatten().sort().values[n * n // 2]
        for rows, n in zip(similarity, lengths, strict=True)
    ]
    assert sameness(similarity, mask)[:, 0].tolist() == expected
