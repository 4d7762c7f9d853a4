"""SigLIP 2's two transformer towers on torch, for inference only.

They are written out here so that a query maps the text weights alone and imports no model
library. Attribute names follow the published checkpoint, and a test compares both towers with
the reference implementation.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from gtpsearch.gtp.backbone.spec import (
    ATTENTION_HEADS,
    LAYERS,
    PATCH_SIDE,
    PATCHES_ACROSS,
    TOKENS,
    VOCABULARY,
    BackboneFiles,
)
from gtpsearch.gtp.backbone.spec import FEATURE_SIZE as WIDTH
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.gtp.runtimes.on_torch import in_batches


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(WIDTH, eps=1e-6)


def _table(rows: int) -> nn.Embedding:
    return nn.Embedding(rows, WIDTH, _weight=torch.empty(rows, WIDTH))


class _Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.fc2 = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(x), approximate="tanh"))


class _SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj = nn.Linear(WIDTH, WIDTH)
        self.k_proj = nn.Linear(WIDTH, WIDTH)
        self.v_proj = nn.Linear(WIDTH, WIDTH)
        self.out_proj = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            project(x).unflatten(-1, (ATTENTION_HEADS, -1)).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        return self.out_proj(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm1 = _norm()
        self.self_attn = _SelfAttention()
        self.layer_norm2 = _norm()
        self.mlp = _Mlp()

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.self_attn(self.layer_norm1(x))
        return x + self.mlp(self.layer_norm2(x))


class _Tower(nn.Module):
    prefix: str

    def __init__(self) -> None:
        super().__init__()
        layers = nn.Sequential(*(_Layer() for _ in range(LAYERS)))
        self.encoder = nn.ModuleDict({"layers": layers})

    @classmethod
    def load(cls, checkpoint: Path, device: str) -> Self:
        """Read this tower's weights, and no others, from the published checkpoint."""
        with torch.device("meta"):
            tower = cls()
        with safe_open(checkpoint, "pt") as file:
            weights = {name: file.get_tensor(cls.prefix + name) for name in tower.state_dict()}
        tower.load_state_dict(weights, assign=True)
        return tower.to(device).eval().requires_grad_(False)


class TextTower(_Tower):
    """Token ids (B, 64) to a sentence vector (B, 768) and token states (B, 64, 768)."""

    prefix = "text_model."

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = nn.ModuleDict(
            {"token_embedding": _table(VOCABULARY), "position_embedding": _table(TOKENS)}
        )
        self.final_layer_norm = _norm()
        self.head = nn.Linear(WIDTH, WIDTH)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        x = self.embeddings["token_embedding"](ids) + self.embeddings["position_embedding"].weight
        states = self.final_layer_norm(self.encoder["layers"](x))
        # SigLIP attends to its padding and pools the last position, so the length is fixed.
        return self.head(states[:, -1]), states


class _AttentionPool(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.attention = nn.MultiheadAttention(WIDTH, ATTENTION_HEADS, batch_first=True)
        self.layernorm = _norm()
        self.mlp = _Mlp()

    def forward(self, patches: Tensor) -> Tensor:
        x, _ = self.attention(self.probe.expand(len(patches), -1, -1), patches, patches)
        return (x + self.mlp(self.layernorm(x)))[:, 0]


class VisionTower(_Tower):
    """Pixels in [-1, 1] (B, 3, 224, 224) to a picture vector (B, 768)."""

    prefix = "vision_model."

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = nn.ModuleDict(
            {
                "patch_embedding": nn.Conv2d(3, WIDTH, PATCH_SIDE, stride=PATCH_SIDE),
                "position_embedding": _table(PATCHES_ACROSS**2),
            }
        )
        self.post_layernorm = _norm()
        self.head = _AttentionPool()

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.embeddings["patch_embedding"](pixels).flatten(2).transpose(1, 2)
        x = x + self.embeddings["position_embedding"].weight
        return self.head(self.post_layernorm(self.encoder["layers"](x.contiguous())))


class TextModel:
    def __init__(self, files: BackboneFiles, device: str) -> None:
        self._device = device
        self.tower = TextTower.load(files.weights, device)

    @torch.no_grad()
    def __call__(self, ids: NDArray[np.int64]) -> list[tuple[Floats, Floats]]:
        def run(places: Sequence[int]) -> list[tuple[Floats, Floats]]:
            vectors, states = self.tower(torch.from_numpy(ids[list(places)]).to(self._device))
            return list(zip(vectors.cpu().numpy(), states.cpu().numpy(), strict=True))

        return in_batches(run, range(len(ids)))


class PictureModel:
    def __init__(self, files: BackboneFiles, device: str, *, half: bool) -> None:
        self._device, self._dtype = device, torch.float16 if half else torch.float32
        self._tower = VisionTower.load(files.weights, device).to(self._dtype)

    @torch.no_grad()
    def __call__(self, pictures: NDArray[np.uint8]) -> Floats:
        def run(places: Sequence[int]) -> list[Floats]:
            some = torch.from_numpy(pictures[list(places)]).to(self._device)
            pixels = some.permute(0, 3, 1, 2).to(self._dtype) / 127.5 - 1
            return list(self._tower(pixels).float().cpu().numpy())

        return np.stack(in_batches(run, range(len(pictures))))
