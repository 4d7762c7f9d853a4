import numpy as np
import pytest
import torch
from PIL import Image

from gtpsearch.gtp.backbone import embedders
from gtpsearch.gtp.backbone.embedders import SentenceEmbedder, picture_embedder
from gtpsearch.gtp.backbone.spec import BACKBONE, BACKBONE_REVISION, backbone_files
from gtpsearch.gtp.runtimes.devices import CPU
from scripts.samples import sample_photo

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def reference():
    from transformers import AutoModel

    return AutoModel.from_pretrained(BACKBONE, revision=BACKBONE_REVISION).requires_grad_(False)


@pytest.fixture(params=["onnx", "torch"])
def runtime(request, monkeypatch):
    monkeypatch.setattr(embedders, "runs_on_onnx", lambda _: request.param == "onnx")


@pytest.fixture
def embedder(runtime):
    return SentenceEmbedder(backbone_files(), CPU, exact=True)


def test_sentences_agree_with_transformers(reference, embedder):
    from transformers import AutoTokenizer

    texts = ["A Shepherd Dog works with sheep.", "犬が走る", "very " * 100]
    ids = AutoTokenizer.from_pretrained(BACKBONE, revision=BACKBONE_REVISION)(
        [text.lower().strip() for text in texts],
        padding="max_length",
        max_length=64,
        truncation=True,
        return_tensors="pt",
    ).input_ids
    expected = reference.text_model(ids)
    for n, sentence in enumerate(embedder.embed(texts)):
        vector, words = expected.pooler_output[n], expected.last_hidden_state[n][ids[n] != 0]
        np.testing.assert_allclose(sentence.vector, vector / vector.norm(), atol=1e-4, rtol=0)
        np.testing.assert_allclose(sentence.words, words, atol=2e-3, rtol=1e-3)


def test_pictures_agree_with_transformers(reference, runtime):
    picture = np.asarray(Image.open(sample_photo("chelsea.png")).resize((224, 224)))[None]
    pixels = (torch.tensor(picture).permute(0, 3, 1, 2) / 255 - 0.5) / 0.5
    expected = reference.vision_model(pixels).pooler_output
    actual = picture_embedder(backbone_files(), CPU, 2, exact=True)(picture)
    np.testing.assert_allclose(actual, expected / expected.norm(), atol=5e-4)


def test_special_tokens_in_a_sentence_stay_text(embedder):
    (sentence,) = embedder.embed(["<pad>"])
    assert len(sentence.words) > 2  # As one special token, it would be 2 with the end mark.
