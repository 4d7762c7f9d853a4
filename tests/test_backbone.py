import numpy as np
import pytest
import torch
from PIL import Image

from gtpsearch.gtp.assets import _REVISION, BACKBONE, backbone_files
from gtpsearch.gtp.backbone import PictureEmbedder, SentenceEmbedder
from scripts.samples import sample_photo

pytestmark = pytest.mark.slow
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def reference():
    from transformers import AutoModel

    return AutoModel.from_pretrained(BACKBONE, revision=_REVISION).requires_grad_(False)


@pytest.fixture(scope="module")
def embedder():
    return SentenceEmbedder(backbone_files(), CPU, exact=True)


def test_sentences_agree_with_transformers(reference, embedder):
    from transformers import AutoTokenizer

    texts = ["A Shepherd Dog works with sheep.", "犬が走る", "very " * 100]
    ids = AutoTokenizer.from_pretrained(BACKBONE, revision=_REVISION)(
        [text.lower().strip() for text in texts],
        padding="max_length",
        max_length=64,
        truncation=True,
        return_tensors="pt",
    ).input_ids
    expected = reference.text_model(ids)
    for n, sentence in enumerate(embedder.embed(texts)):
        vector, words = expected.pooler_output[n], expected.last_hidden_state[n][ids[n] != 0]
        torch.testing.assert_close(sentence.vector, vector / vector.norm(), atol=1e-4, rtol=0)
        torch.testing.assert_close(sentence.words, words, atol=2e-3, rtol=1e-3)


def test_pictures_agree_with_transformers(reference):
    picture = np.asarray(Image.open(sample_photo("chelsea.png")).resize((224, 224)))[None]
    pixels = (torch.tensor(picture).permute(0, 3, 1, 2) / 255 - 0.5) / 0.5
    expected = reference.vision_model(pixels).pooler_output
    actual = PictureEmbedder(backbone_files(), CPU).embed(picture)
    np.testing.assert_allclose(actual, expected / expected.norm(), atol=5e-4)


def test_special_tokens_in_a_sentence_stay_text(embedder):
    (sentence,) = embedder.embed(["<pad>"])
    assert len(sentence.words) > 2  # As one special token, it would be 2 with the end mark.
