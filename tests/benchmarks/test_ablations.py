"""The paper's ablations lack what they say they lack, and go through the table."""

import pytest
import torch

from benchmarks.paper import ablations, table
from benchmarks.paper.data import Data
from gtpsearch.gtp.head.network.batch import Batch
from gtpsearch.gtp.training import trainer
from gtpsearch.gtp.training.evaluation import plain_reels
from tests.gtp.training.test_training import SCENES

MOMENTS = plain_reels(SCENES)[:5]


def output(head, moment=MOMENTS[0]):
    batch = Batch.of([moment.features], [moment.sentence], [moment.pickable], head.device)
    return head.eval()(batch, head.encode(batch.features, batch.clip_mask))


def test_gtp_g_weighs_all_words_alike_and_has_no_graph():
    head = ablations.without_graph()
    assert not head.convolutions
    assert torch.allclose(output(head).attention, torch.tensor(1 / 5))


def test_gtp_c_may_point_backwards():
    second_step = output(ablations.without_order()).picks.log_e[0, 0, 1]
    assert (second_step > -1e8).all()
    assert (output(ablations.with_layers(2)()).picks.log_e[0, 0, 1] < -1e8).any()


@pytest.mark.parametrize(
    ("network", "part"),
    [
        (ablations.CuesOnly, "video_encoder.narrow.bias"),
        (ablations.without_cues, "cues.corrections"),
    ],
)
def test_a_part_that_is_left_out_changes_nothing(network, part):
    def matters(head):
        before = output(head).relevance
        head.get_parameter(part).data += 1
        return not torch.equal(output(head).relevance, before)

    assert matters(ablations.with_layers(2)())
    assert not matters(network())


@pytest.mark.slow
def test_every_ablation_trains_and_the_table_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(ablations, "STEPS", 1)
    monkeypatch.setattr(trainer, "_BATCH", 2)
    monkeypatch.setattr(table, "SEEDS", (0, 1))
    data, methods = Data(SCENES[:2], MOMENTS, MOMENTS, MOMENTS), ablations.ablations(tmp_path)
    first = {name: table.score(name, method, data, tmp_path) for name, method in methods.items()}
    again = {name: table.score(name, None, data, tmp_path) for name in methods}
    assert table.markdown(again, data) == table.markdown(first, data)
    assert len(table.markdown(first, data).splitlines()) == 2 + 9
