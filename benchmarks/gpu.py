"""The models on a GPU: python -m benchmarks.gpu [DEVICE] [PICTURES]

It needs only torch, transformers and safetensors, and uses random weights for the backbone. It
starts from pictures of 224 x 224, so decoding is on neither side.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks.bare import random_backbone, random_pictures, random_results
from gtpsearch.gtp.backbone.torch_towers import PictureModel
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import select
from gtpsearch.gtp.head.torch_head import TorchHead, load_head


def compare(title: str, stock: Callable[[], object], ours: Callable[[], object]) -> None:
    """Both end by copying to the host, which waits for the GPU. The first turn is a warm-up."""

    def seconds(function: Callable[[], object]) -> float:
        started = time.perf_counter()
        function()
        return time.perf_counter() - started

    turns = [(seconds(stock), seconds(ours)) for _ in range(4)][1:]
    theirs, mine = (statistics.median(side) for side in zip(*turns, strict=True))
    print(f"{title}: {1000 * theirs:.0f} ms against our {1000 * mine:.0f} ms; {theirs / mine:.1f}x")


def main(name: str = "cuda", count: str = "2048") -> None:
    device, pictures = torch.device(name), random_pictures(int(count))
    dtype = torch.float16 if device.type == "cuda" else torch.float32
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else "Not a GPU")
    with tempfile.TemporaryDirectory() as folder:
        model, files = random_backbone(Path(folder))
        torch.nn.Module.to(model, device, dtype)
        embedder = PictureModel(files, name, half=device.type == "cuda")

        def stock() -> None:
            for first in range(0, len(pictures), 16):  # As its processor does, on the CPU.
                pixels = (pictures[first : first + 16].astype(np.float32) / 255 - 0.5) / 0.5
                model(
                    torch.tensor(pixels).permute(0, 3, 1, 2).to(device, dtype)
                ).pooler_output.cpu()

        def ours() -> None:
            for first in range(0, len(pictures), 128):
                embedder(pictures[first : first + 128])

        compare(f"{count} pictures, stock transformers", stock, ours)
    head = TorchHead(load_head(SHIPPED_HEAD, name))
    results = random_results(head, 100)
    compare(
        "The head on 100 results, a loop over videos",
        lambda: [select(head, [result]) for result in results],
        lambda: select(head, results),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
