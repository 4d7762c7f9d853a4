"""Old cards, a second card and a host program's settings, with torch's answers simulated."""

import os
import sys
from types import SimpleNamespace

import faiss
import pytest
import torch

from gtpsearch.gtp.backbone import torch_towers
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.runtimes import devices
from gtpsearch.gtp.runtimes.devices import resolve_device, show_only_usable_gpus
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.vectors.faiss.gpu import flat_index_on
from gtpsearch.query.embedder import Embedder
from tests.helpers import run

GTX_970, GTX_1080, RTX_2080, RTX_4090, RTX_5090 = (5, 2), (6, 1), (7, 5), (8, 9), (12, 0)


@pytest.fixture
def cards(monkeypatch):
    def install(*capabilities, built="sm_75 sm_80 sm_86 sm_90a"):
        monkeypatch.setattr(devices, "_why_no_gpu", lambda: None)
        monkeypatch.setattr(torch.cuda, "get_arch_list", built.split)
        monkeypatch.setattr(torch.cuda, "device_count", capabilities.__len__)
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "GTX")

    return install


@pytest.mark.parametrize(
    ("installed", "built", "device"),
    [
        ([GTX_970], "sm_75 sm_120 compute_120", "cpu"),
        ([GTX_1080], "sm_75 sm_120 compute_120", "cpu"),
        ([GTX_1080], "sm_50 sm_60 sm_70", "cuda"),
        ([RTX_4090], "sm_86", "cuda"),
        ([RTX_5090], "sm_86 sm_90", "cpu"),
        ([RTX_5090], "sm_90 compute_90", "cuda"),
        ([GTX_1080, RTX_2080], "sm_75", "cuda:1"),
        ([(11, 0)], "gfx90a gfx1100", "cuda"),
    ],
)
def test_auto_takes_only_a_card_that_torch_has_kernels_for(cards, installed, built, device):
    cards(*installed, built=built)
    assert resolve_device("auto") == device


@pytest.mark.parametrize(
    ("device", "message"),
    [("cuda", "no kernels for the GTX"), ("cuda:1", "last GPU is cuda:0"), ("cuda:x", "must be")],
)
def test_a_card_that_cannot_be_used_is_an_error(cards, device, message):
    cards(GTX_1080)
    with pytest.raises(InputError, match=message):
        resolve_device(device)
    with pytest.raises(InputError, match=message):
        Options(device).check()


@pytest.mark.parametrize(
    ("device", "count", "visible"), [("auto", 2, "5,7"), ("cuda:2", 1, "7"), ("cpu", 0, "3,5,7")]
)
def test_our_own_ray_gets_only_the_right_cards(cards, monkeypatch, device, count, visible):
    cards(GTX_1080, RTX_2080, RTX_4090)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5,7")
    assert (show_only_usable_gpus(device), os.environ["CUDA_VISIBLE_DEVICES"]) == (count, visible)


def test_pictures_and_vectors_go_to_the_card_that_was_named(monkeypatch):
    used = []
    for name, stand_in in {
        "get_num_gpus": lambda: 2,
        "StandardGpuResources": object,
        "GpuIndexFlatConfig": SimpleNamespace,
        "GpuIndexFlatL2": lambda _, __, config: used.append(config.device),
    }.items():
        monkeypatch.setattr(faiss, name, stand_in, raising=False)
    flat_index_on("cuda:1")(128)

    monkeypatch.setattr("gtpsearch.query.embedder.backbone_files", lambda: None)
    monkeypatch.setattr(torch_towers, "PictureModel", lambda _, device, half: used.append(device))
    assert Embedder("cuda:1")._picture_model
    assert used == [1, "cuda:1"]


@pytest.mark.slow
def test_a_host_programs_precision_is_kept():
    """In a process of its own, since torch cannot be told to forget these settings."""
    program = """
import torch
from gtpsearch.gtp.runtimes.on_torch import full_precision
backends, cudnn = torch.backends, torch.backends.cudnn
for owner, value in [(None, None), (backends, "tf32"), (backends, "ieee"), (cudnn.rnn, "tf32")]:
    if owner:
        owner.fp32_precision = value
    with full_precision(torch.device("cuda")):
        assert cudnn.rnn.fp32_precision == "ieee"
    assert cudnn.rnn.fp32_precision == value if owner else cudnn.allow_tf32, (owner, value)
"""
    run("-c", program, program=sys.executable)
