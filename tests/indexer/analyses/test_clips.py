"""What the default settings leave out must not show in the results."""

import numpy as np
import pytest

from gtpsearch.gtp.backbone.onnx_towers import int8_is_fast_here
from gtpsearch.indexer import index
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from tests.encoding import encode
from tests.helpers import ProjectionModels


@pytest.mark.slow
def test_exact_runs_in_float32(corpus, sample_store):
    path = corpus / "photos/astronaut.mp4"
    index(path, exact=True)
    with Store(None) as exact, Store(sample_store) as default:
        first, second = (read_clips(s, s.find_video(path)).features for s in (exact, default))
    assert ((first.astype(float) * second).sum(1) > 0.97).all()
    assert np.array_equal(first, second) != int8_is_fast_here()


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
