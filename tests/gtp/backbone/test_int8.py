"""The towers in int8 stay close to float32."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gtpsearch.gtp.backbone.embedders import SentenceEmbedder, picture_embedder
from gtpsearch.gtp.backbone.graphs import round_weights
from gtpsearch.gtp.backbone.onnx_towers import int8_is_fast_here
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.runtimes.on_numpy import unit
from scripts.samples import sample_photo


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
    assert int8_is_fast_here() == fast


@pytest.mark.slow
def test_int8_agrees_with_float32(tmp_path):
    photos = [Image.open(sample_photo(n)) for n in ("chelsea.png", "rocket.jpg", "text.png")]
    photos.append(Image.new("RGB", (9, 9)))
    pictures = np.stack([photo.convert("RGB").resize((224, 224)) for photo in photos])
    exact = picture_embedder(backbone_files(), "cpu", 2, exact=True)(pictures)
    embed = picture_embedder(replace(backbone_files(), converted=tmp_path), "cpu", 1)
    quick = embed(pictures)
    assert ((quick.astype(float) * exact).sum(1) > 0.97).all()
    assert np.array_equal(embed(pictures[1:2]), quick[1:2])


@pytest.mark.slow
def test_int8_sentences_agree_with_float32_even_without_a_cache(tmp_path):
    texts = ["A Shepherd Dog works with sheep.", "cat", "犬が走る", "very " * 100]
    (tmp_path / "file").touch()
    uncached = replace(backbone_files(), converted=tmp_path / "file/folder")
    exact, quick = (
        SentenceEmbedder(backbone_files(), "cpu", exact=True).embed(texts),
        SentenceEmbedder(uncached, "cpu").embed(texts),
    )
    for first, second in zip(exact, quick, strict=True):
        assert first.vector @ second.vector > 0.99
        assert (unit(first.words) * unit(second.words)).sum(1).mean() > 0.98
        assert np.array_equal(first.vector, second.vector) != int8_is_fast_here()
