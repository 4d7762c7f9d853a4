"""What the default settings leave out must not show in the results."""

import contextlib

import numpy as np
import pytest

from gtpsearch.gtp.backbone.onnx_towers import int8_is_fast_here
from gtpsearch.gtp.errors import VideoError
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses import decoding
from gtpsearch.indexer.media.decode import open_video
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from tests.encoding import BT601, BT709, colours_of, encode, quadrants
from tests.helpers import ProjectionModels, clock_video, frames_of, ticks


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


@pytest.mark.slow
@pytest.mark.parametrize("fault", [None, "fails", "damages"])
def test_a_hardware_decoder_is_used_for_hd_and_software_has_the_last_word(
    tmp_path, computed, monkeypatch, caplog, fault
):
    """No hardware runs here: a stand-in marks the attempts that would use it."""
    attempts = []

    @contextlib.contextmanager
    def opening(path, decoder, **options):
        attempts.append(decoder)
        if decoder and fault == "fails":
            raise VideoError("the device is lost")
        with open_video(path, **options) as reader:
            reader._frames._undecodable = bool(decoder and fault)
            yield reader

    monkeypatch.setattr(decoding, "hardware_decoder", lambda: "hardware")
    monkeypatch.setattr(decoding, "open_video", opening)
    index(clock_video(tmp_path / "small.mp4", ticks(1)))
    index(clock_video(tmp_path / "a.mp4", ticks(1), size=(1280, 720)), device="cpu")
    assert attempts == [None, None]
    assert index(clock_video(tmp_path / "b.mp4", ticks(2), size=(1280, 720))).rough == 0
    assert (attempts[2:], caplog.text) == (["hardware", None] if fault else ["hardware"], "")


@pytest.mark.parametrize("matrix", [BT709, BT601])
@pytest.mark.parametrize("full_range", [False, True])
def test_a_proxy_video_of_hd_keeps_its_colours_with_or_without_rgb(
    tmp_path, computed, matrix, full_range
):
    colours = [(170, 40, 30), (40, 150, 60), (30, 60, 170), (150, 150, 150)]
    card = quadrants(*colours, size=(1280, 720))
    index(path := encode(tmp_path / "a.mp4", [card] * 4, matrix=matrix, full_range=full_range))
    (proxy,) = (tmp_path / "default-store/proxies").rglob("*.mp4")
    assert colours_of(frames_of(proxy)[-1][1]) == pytest.approx(np.array(colours), abs=5)
    with open_video(path) as reader:
        assert any(next(reader.clips()).frames) == (matrix == BT709 and not full_range)
