"""Inputs for the GPU tests and benchmarks, made with torch, transformers and safetensors alone."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch.nn import functional as F
from transformers import SiglipVisionConfig, SiglipVisionModel

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.spec import BackboneFiles
from gtpsearch.gtp.head.runner import Excerpt, HeadRunner
from gtpsearch.gtp.head.selection import excerpt
from gtpsearch.gtp.runtimes.on_numpy import unit


def random_backbone(folder: Path) -> tuple[SiglipVisionModel, BackboneFiles]:
    """The vision tower's shape with random weights, for a machine that reaches no model hub."""
    torch.manual_seed(0)
    model = SiglipVisionModel(SiglipVisionConfig())
    weights = {
        "vision_model." + name.removeprefix("vision_model."): tensor
        for name, tensor in model.state_dict().items()
    }
    save_file(weights, folder / "model.safetensors")
    return model.requires_grad_(False), BackboneFiles(
        folder / "model.safetensors", folder / "none", folder
    )


def random_pictures(count: int) -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 256, (count, 224, 224, 3), np.uint8)


def random_results(head: HeadRunner, count: int) -> list[Excerpt]:
    """Videos of 8 to 128 clips, in which a few clips lean towards the sentence."""
    torch.manual_seed(0)
    sentence = Embedding(unit(torch.randn(768).numpy()), torch.randn(9, 768).numpy())
    excerpts = []
    for clips in torch.randint(8, 129, (count,)).tolist():
        lean = 5 * (torch.rand(clips, 1) < 0.1) * torch.from_numpy(sentence.vector)
        features = F.normalize(torch.randn(clips, 768) + torch.randn(768) + lean).half().numpy()
        excerpts.append(
            excerpt(sentence, features, head.encode_video(features), np.ones(clips, bool))
        )
    return excerpts
