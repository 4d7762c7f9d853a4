"""The one scale on which footage is judged."""

import numpy as np
import pytest

from gtpsearch.gtp.backbone.adapter import Adapter, load_adapter
from gtpsearch.gtp.backbone.bank import BANK_SIZE, load_bank
from gtpsearch.gtp.backbone.calibration import CUTOFF_MARGIN, SENTENCE_SCALE, SURE_FIT
from gtpsearch.gtp.backbone.fit import Probe, beside_best, clip_fits
from gtpsearch.gtp.runtimes.on_numpy import widened
from tests.helpers import made_up_sentence, unit_rows

VECTOR = widened(unit_rows(1, 999))[0]


def probe_of(vector, adapter=None):
    return Probe.of(made_up_sentence(9, vector=vector), adapter)


def test_what_is_far_under_the_best_is_not_sure_but_keeps_its_place():
    fits = np.array([[6, 4.5, 3.9, 1, -1], [3, 2.3, 2, 1, -1]])
    lowered = beside_best(fits)
    assert (lowered >= SURE_FIT).sum(1).tolist() == [2, 2]
    assert (np.diff(lowered) < 0).all()
    assert (np.sign(lowered) == np.sign(fits)).all()
    assert lowered[1] == pytest.approx(fits[1])


def test_a_passage_against_a_plain_computation():
    adapter, passage = load_adapter(), unit_rows(7, 4)
    sentence = load_bank()[0]
    adapted = sentence + (sentence - adapter.mean) @ adapter.shift
    direction = adapted / np.linalg.norm(adapted)
    pooled = sum(np.exp(clip @ direction / 0.05) * clip for clip in passage.astype(float))
    pooled /= np.linalg.norm(pooled)
    background = np.mean(sorted(load_bank() @ pooled)[-32:])
    margin = pooled @ adapted + (sentence - adapter.mean) @ adapter.offset - 0.8 * background
    actual = probe_of(sentence).passage_fits([unit_rows(3), passage])[1]
    assert actual == pytest.approx((margin - CUTOFF_MARGIN) / SENTENCE_SCALE, abs=1e-3)
    assert len(load_bank()) == BANK_SIZE


def test_a_clip_and_a_passage_of_it_alone_fit_alike():
    probe, clips = probe_of(load_bank()[0]), unit_rows(1030)
    assert clip_fits([probe], clips)[0] == pytest.approx(
        probe.passage_fits(clips[:, None]), abs=0.01
    )


@pytest.mark.usefixtures("no_adapter")
def test_a_long_video_must_fit_better():
    probe, clip = probe_of(VECTOR), unit_rows(1)
    second, minute, hour = (probe.video_fit(clip.repeat(count, 0)) for count in (1, 30, 1800))
    assert second == pytest.approx(minute, abs=1e-3)
    assert 0.1 < minute - hour < 1


def test_a_doubted_sentence_is_never_sure_but_keeps_its_order():
    zeros, perfect = np.zeros(768, np.float32), VECTOR[None].astype(np.float16)
    trusted, doubted = (
        probe_of(VECTOR, Adapter(zeros, np.diag(zeros), zeros, sign * VECTOR, zeros[:1]))
        for sign in (-1, 1)
    )
    assert 0 < doubted.video_fit(perfect) < SURE_FIT < trusted.video_fit(perfect)
    cosines = np.linspace(-0.1, 0.1, 21, dtype=np.float32)
    assert trusted.fits(cosines, 0)[-1] > 2 * SURE_FIT
    assert (np.diff(doubted.fits(cosines, 0)) > 0).all()
