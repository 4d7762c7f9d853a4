"""The models on a GPU: python -m unittest tests.gtp.runtimes.test_cuda

For a bare machine, these use unittest and import only torch, transformers and safetensors beside
our model code. GTPSEARCH_TEST_DEVICE=cpu runs them without a GPU, which checks only the tests.
"""

import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
import torch

from benchmarks.bare import random_backbone, random_pictures, random_results
from gtpsearch.gtp.backbone.torch_towers import PictureModel
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.network.batch import Batch
from gtpsearch.gtp.head.selection import select
from gtpsearch.gtp.head.torch_head import TorchHead, load_head
from gtpsearch.gtp.runtimes.on_numpy import unit
from gtpsearch.gtp.training.examples import Moment
from gtpsearch.gtp.training.trainer import train

DEVICE = torch.device(os.environ.get("GTPSEARCH_TEST_DEVICE", "cuda"))


@unittest.skipIf(DEVICE.type == "cuda" and not torch.cuda.is_available(), "torch sees no GPU")
class OnTheGpu(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.network = load_head(SHIPPED_HEAD, str(DEVICE))
        self.on_cpu, self.on_gpu = TorchHead(load_head(SHIPPED_HEAD)), TorchHead(self.network)

    def test_half_precision_features_agree_with_the_cpus(self):
        reference, files = random_backbone(self.folder)
        pictures = random_pictures(2)
        expected = reference(torch.tensor(pictures).permute(0, 3, 1, 2) / 127.5 - 1).pooler_output
        actual = unit(PictureModel(files, str(DEVICE), half=DEVICE.type == "cuda")(pictures))
        errors = actual - torch.nn.functional.normalize(expected).numpy()
        assert np.linalg.norm(errors, axis=1).max() < 0.02

    def test_the_picks_are_the_cpus(self):
        results = random_results(self.on_cpu, 100)
        ours, theirs = (select(head, results) for head in (self.on_gpu, self.on_cpu))
        assert [[p.clip for p in row] for row in ours] == [[p.clip for p in row] for row in theirs]

    def test_a_head_trained_there_opens_on_the_cpu(self):
        moments = [
            Moment(e.sentence, e.features, e.clips < 3, e.pickable, "made up")
            for e in random_results(self.on_cpu, 4)
        ]
        train(
            [],
            moments,
            self.folder / "head",
            start=load_head(SHIPPED_HEAD),
            steps=2,
            seed=0,
            device=DEVICE,
        )
        trained, shipped = load_head(self.folder / "head"), load_head(SHIPPED_HEAD)
        assert 0 < (trained.relevance.weight - shipped.relevance.weight).abs().max() < 0.01

    @unittest.skipIf(DEVICE.type != "cuda", "only CUDA can wait for the host")
    def test_the_head_never_waits_for_the_host(self):
        results = random_results(self.on_cpu, 10)
        batch = Batch.of(
            [e.features for e in results],
            [e.sentence for e in results],
            [e.pickable for e in results],
            DEVICE,
        )
        with torch.no_grad():
            encodings = self.network.encode(batch.features, batch.clip_mask)
            self.addCleanup(torch.cuda.set_sync_debug_mode, "default")
            torch.cuda.set_sync_debug_mode("error")
            assert self.network(batch, encodings).picks.places.is_cuda
