"""What the default settings leave out must not show in the results."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gtpsearch.gtp import int8_backbone
from gtpsearch.gtp.assets import backbone_files
from gtpsearch.gtp.backbone import PictureEmbedder, SentenceEmbedder
from gtpsearch.gtp.int8_graph import round_weights
from gtpsearch.indexer import index
from gtpsearch.indexer.store import Store
from gtpsearch.indexer.stored_clips import read_clips
from scripts.samples import sample_photo
from tests.encoding import encode
from tests.helpers import ProjectionModels


@given(st.integers(0, 1000))
def test_rounded_weights_cannot_overflow_16_bits(seed):
    weight = np.random.default_rng(seed).standard_t(3, (40, 16)).astype(np.float32)
    whole, steps = round_weights(weight)
    assert (np.abs(whole * steps[:, None] - weight) <= 0.501 * steps[:, None]).all()
    pairs = whole.astype(int).reshape(40, -1, 2)
    assert 255 * max(pairs.clip(0).sum(2).max(), -pairs.clip(None, 0).sum(2).min()) < 2**15


@pytest.mark.parametrize(
    ("found", "fast"), [(["X86_V3"], True), (["AVX2"], True), (["ASIMDDP"], True), (["AVX"], False)]
)
def test_the_runtime_follows_the_processor(monkeypatch, found, fast):
    monkeypatch.setattr(np, "show_config", lambda _: {"SIMD Extensions": {"found": found}})
    assert int8_backbone.int8_is_fast_here() == fast


@pytest.mark.slow
def test_int8_agrees_with_float32(tmp_path):
    photos = [Image.open(sample_photo(n)) for n in ("chelsea.png", "rocket.jpg", "text.png")]
    photos.append(Image.new("RGB", (9, 9)))
    pictures = np.stack([photo.convert("RGB").resize((224, 224)) for photo in photos])
    exact = PictureEmbedder(backbone_files(), torch.device("cpu")).embed(pictures)
    embed = int8_backbone.Int8Tower(
        replace(backbone_files(), converted=tmp_path), "vision", 1
    ).embed_pictures
    quick = embed(pictures)
    assert ((quick.astype(float) * exact).sum(1) > 0.97).all()
    assert np.array_equal(embed(pictures[1:2]), quick[1:2])


@pytest.mark.slow
def test_int8_sentences_agree_with_float32_which_needs_no_cache(tmp_path):
    texts = ["A Shepherd Dog works with sheep.", "cat", "犬が走る", "very " * 100]
    (tmp_path / "file").touch()
    uncached = replace(backbone_files(), converted=tmp_path / "file/folder")
    exact, quick = (
        SentenceEmbedder(files, torch.device("cpu")).embed(texts)
        for files in (uncached, backbone_files())
    )
    for first, second in zip(exact, quick, strict=True):
        assert first.vector @ second.vector > 0.99
        assert torch.cosine_similarity(first.words, second.words).mean() > 0.98
        assert torch.equal(first.vector, second.vector) != int8_backbone.int8_is_fast_here()


@pytest.mark.slow
def test_exact_runs_the_plain_torch_path(corpus, sample_store):
    path = corpus / "photos/astronaut.mp4"
    index(path, exact=True)
    with Store(None) as exact, Store(sample_store) as default:
        first, second = (read_clips(s, s.find_video(path)).features for s in (exact, default))
    assert ((first.astype(float) * second).sum(1) > 0.97).all()
    assert np.array_equal(first, second) != int8_backbone.int8_is_fast_here()


@pytest.mark.parametrize(("exact", "embedded"), [(False, 3), (True, 12)])
def test_a_still_scene_is_embedded_once_but_a_small_change_counts(
    tmp_path, computed, monkeypatch, exact, embedded
):
    random = np.random.default_rng(0)
    pictures = random.integers(100, 110, (12, 224, 224, 3), np.uint8)  # A camera's noise.
    pictures[5:7, 50:62, 50:62] = 200
    sizes, embed = [], ProjectionModels.embed
    monkeypatch.setattr(ProjectionModels, "embed", lambda m, p: sizes.append(len(p)) or embed(m, p))
    index(encode(tmp_path / "still.mp4", list(pictures.repeat(2, 0)), rate=1), exact=exact)
    assert sum(sizes) == embedded
    with Store(None) as store:
        features = read_clips(store, store.find_video(tmp_path / "still.mp4")).features
    changes = [clip for clip in range(1, 12) if (features[clip] != features[clip - 1]).any()]
    assert changes == (list(range(1, 12)) if exact else [5, 7])
