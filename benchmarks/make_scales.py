"""Write the scales for the int8 towers: python -m benchmarks.make_scales DATA VIDEOS

Dividing a layer's input channel by a scale, and multiplying its weights by the same, changes
nothing in float32 but moves the rounding error between the two. This finds the scales with the
least error on pictures from the folder VIDEOS, which must not be evaluation footage, and on
the GTP paper's training sentences.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn

from gtpsearch.gtp.backbone.embedders import SentenceEmbedder
from gtpsearch.gtp.backbone.spec import LAYERS, SHIPPED_SCALES, backbone_files
from gtpsearch.gtp.backbone.torch_towers import TextModel, VisionTower
from gtpsearch.gtp.runtimes.devices import CPU
from gtpsearch.indexer.media.decode import open_video
from gtpsearch.indexer.sources.scan import scan

UNUSUAL_TEXTS = (
    *(
        "lighthouse",
        "red umbrella",
        "2019",
        "ein zug fährt durch den schnee",
        "une plage au soleil",
    ),
    *("un mercado de frutas", "мост ночью", "雨の街", "一座高山", "سوق قديم", "a slow pan " * 20),
)
# Each input, and the layers that read it.
INPUTS = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.out_proj",),
    "fc1": ("mlp.fc1",),
    "fc2": ("mlp.fc2",),
}


def best_scales(weight: Tensor, seen: Tensor) -> Tensor:
    """`seen` (samples, 4, channels) holds each channel's minimum, maximum, mean and square."""
    low, high, mean, square = seen.unbind(1)
    variance = square.mean(0) - mean.mean(0).square()
    peak = torch.maximum(high, -low).amax(0).clamp(min=0.05)
    first = 0.7 * peak.log() - 0.3 * weight.abs().amax(0).log()
    logs = first.clone().requires_grad_()
    optimizer = torch.optim.Adam([logs], 0.04)
    power = weight.square().sum(0)
    pairs = weight[:: len(weight) // 256].unflatten(1, (-1, 2))
    for _ in range(80):
        scales = logs.exp()
        input_steps = ((high / scales).amax(1) - (low / scales).amin(1)) / 255
        scaled = pairs * scales.view(-1, 2)
        weight_steps = torch.maximum(scaled.sum(2).abs(), scaled.abs().amax(2)).amax(1) / 127
        error = input_steps.square().mean() * (power * scales.square()).sum()
        error += len(weight) * weight_steps.square().mean() * (variance / scales.square()).sum()
        optimizer.zero_grad()
        # The pull to the start keeps channels that these pictures left quiet from growing loud.
        (error.log() + 0.1 * (logs - first).square().mean()).backward()
        optimizer.step()
    return logs.detach().exp()


def tower_scales(kind: str, tower: nn.Module, run: Callable[[], object]) -> dict[str, Any]:
    """`run` must put its samples through the tower one at a time."""
    seen: dict[nn.Module, list[Tensor]] = {}

    def record(module: nn.Module, inputs: tuple[Tensor]) -> None:
        x = inputs[0][0]
        rows = [x.amin(0), x.amax(0), x.mean(0), x.square().mean(0)]
        seen.setdefault(module, []).append(torch.stack(rows))

    readers = {
        f"{kind}.{number}.{name}": [
            tower.get_submodule(f"encoder.layers.{number}.{p}") for p in paths
        ]
        for number in range(LAYERS)
        for name, paths in INPUTS.items()
    }
    for layers in readers.values():
        layers[0].register_forward_pre_hook(record)
    run()
    table = {}
    for name, layers in readers.items():
        inputs = torch.stack(seen[layers[0]])
        weight = torch.cat([layer.get_parameter("weight") for layer in layers])
        both = torch.stack([best_scales(weight, inputs), inputs[:, 2].mean(0)])
        table[name] = both.numpy().astype(np.float16)
    return table


def vision_scales(videos: Path) -> dict[str, Any]:
    tower = VisionTower.load(backbone_files().weights, CPU)

    def run() -> None:
        for source in scan([videos], lambda *_: None):
            with open_video(Path(str(source.path))) as reader:
                picture = next(reader.clips()).picture
            tower(torch.tensor(picture[None]).permute(0, 3, 1, 2) / 127.5 - 1)

    return tower_scales("vision", tower, run)


def text_scales(data: Path) -> dict[str, Any]:
    lines = (data / "gtp/filtered_anno_train.txt").read_text(encoding="utf-8").splitlines()
    texts = [*(line.split("\t")[2] for line in lines[:: len(lines) // 100]), *UNUSUAL_TEXTS]
    embedder = SentenceEmbedder(backbone_files(), CPU)
    embedder._model = model = TextModel(
        backbone_files(), CPU
    )  # On torch, whose layers we can watch.
    return tower_scales("text", model.tower, lambda: [embedder.embed([t]) for t in texts])


if __name__ == "__main__":
    data, videos = map(Path, sys.argv[1:])
    save_file(text_scales(data) | vision_scales(videos), SHIPPED_SCALES)
