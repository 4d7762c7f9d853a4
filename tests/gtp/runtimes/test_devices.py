"""What can be checked of the GPU paths without a GPU."""

import itertools
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gtpsearch.gtp.batching import joining
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.selection import excerpt, select
from gtpsearch.gtp.head.torch_head import TorchHead, load_head
from gtpsearch.gtp.runtimes.devices import resolve_device
from gtpsearch.gtp.runtimes.on_numpy import _blas, one_blas_thread, widened
from gtpsearch.gtp.training.examples import Moment
from gtpsearch.gtp.training.loss import loss
from gtpsearch.indexer import index
from tests.helpers import ROOT, clock_video, made_up_sentence, run, ticks, unit_rows


@pytest.mark.parametrize(
    ("build", "driver", "available"), list(itertools.product([None, "12.8"], *[[True, False]] * 2))
)
def test_auto_needs_a_cuda_build_a_driver_and_torchs_word(monkeypatch, build, driver, available):
    asked = []
    monkeypatch.setattr("runpy.run_path", lambda _: {"cuda": build, "hip": None})
    monkeypatch.setattr(
        "ctypes.CDLL", lambda _: SimpleNamespace(cuInit=lambda _: 100 * (not driver))
    )
    monkeypatch.setattr(torch.cuda, "is_available", lambda: asked.append(1) or available)
    assert resolve_device("auto") == ("cuda" if build and driver and available else "cpu")
    assert bool(asked) == bool(build and driver)


def test_a_device_may_be_torchs_own_object():
    assert resolve_device(torch.device("cpu", 0)) == "cpu"
    with pytest.raises(InputError, match="must be auto, cpu or cuda"):
        resolve_device("gpu")


def test_widening_is_exact():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = halves[np.isfinite(halves)]
    assert widened(finite).tobytes() == finite.astype(np.float32).tobytes()


def test_blas_gets_its_threads_back_when_the_last_search_ends():
    def threads():
        return {pool["num_threads"] for pool in _blas().info()}

    with _blas().limit(limits=2):
        with one_blas_thread:
            with one_blas_thread:
                pass
            assert threads() == {1}
        assert threads() == {2}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [["index", "a.mp4"], ["query", "a dog"], ["summarize", "a.mp4"]]
)
def test_cuda_without_a_gpu_is_an_error(tmp_path, computed, command):
    index(clock_video(tmp_path / "a.mp4", ticks(1)))
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = run(*command, "--device", "cuda", status=1, cwd=tmp_path, env=hidden)
    assert "Use --device cpu" in done.stderr


@pytest.mark.parametrize("room", [3, 0])
def test_out_of_memory_halves_the_batch(monkeypatch, room):
    head, sizes, forward = TorchHead(load_head(SHIPPED_HEAD)), [], Head.forward
    videos = [unit_rows(9, seed) for seed in range(10)]
    excerpts = [
        excerpt(made_up_sentence(), f, head.encode_video(f), np.ones(9, bool)) for f in videos
    ]
    expected = [[pick.clip for pick in picks] for picks in select(head, excerpts)]

    def cramped(self, batch, *arguments, **options):
        sizes.append(len(batch.features))
        if sizes[-1] > room:
            raise torch.OutOfMemoryError
        return forward(self, batch, *arguments, **options)

    monkeypatch.setattr(Head, "forward", cramped)
    if room:
        assert [[pick.clip for pick in picks] for picks in select(head, excerpts)] == expected
    else:
        with pytest.raises(torch.OutOfMemoryError):
            select(head, excerpts)
    assert sizes == ([10, 5, 2, 2, 2, 2, 2] if room else [10, 5, 2, 1])


def test_the_loss_stays_on_its_device():
    moment = Moment(made_up_sentence(), unit_rows(7), np.arange(7) < 2, np.ones(7, bool), "a")
    assert loss(load_head(SHIPPED_HEAD, "meta"), [moment] * 2).is_meta


def test_the_pictures_of_many_videos_are_joined_and_find_their_way_back():
    sizes, crowd = [], threading.Barrier(2)

    def embed(rows):
        sizes.append(len(rows))
        if len(sizes) == 1:
            crowd.wait(60)
        return -rows

    joined = joining(embed, most=32)
    parts = [np.full(count, count) for count in range(1, 9)]
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(joined, parts)
        crowd.wait(60)
    assert [answer.tolist() for answer in answers] == [(-part).tolist() for part in parts]
    assert sum(sizes) == 36


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["unittest", "tests.gtp.runtimes.test_cuda"], ["benchmarks.gpu", "cpu", "1"]]
)
def test_the_gpu_tests_and_benchmarks_run_on_a_bare_machine(arguments):
    program = (
        "import runpy, sys\n"
        "absent = 'av faiss onnx onnxruntime PIL platformdirs pytest ray scipy'\n"
        "absent += ' sentencepiece sqlalchemy threadpoolctl'\n"
        "sys.modules.update(dict.fromkeys(absent.split()))\n"
        "del sys.argv[0]\n"
        "runpy.run_module(sys.argv[0], run_name='__main__', alter_sys=True)"
    )
    on_cpu = os.environ | {"GTPSEARCH_TEST_DEVICE": "cpu"}
    done = run("-c", program, *arguments, program=sys.executable, cwd=ROOT, env=on_cpu)
    assert "OK (skipped=1)" in done.stderr or "100 results" in done.stdout
