"""Convert the towers to ONNX graphs, which compute what `torch_towers` does for one input.

With `int8` they run two to three times as fast, by two approximations: the large matrix products
are in int8, and a picture's tokens that are much alike are merged between layers.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file

from gtpsearch.gtp.backbone.spec import (
    ATTENTION_HEADS,
    LAYERS,
    PATCH_SIDE,
    PATCHES_ACROSS,
    SHIPPED_SCALES,
)
from gtpsearch.gtp.backbone.spec import FEATURE_SIZE as WIDTH
from gtpsearch.gtp.runtimes.on_numpy import Floats

# Pairs merged in each layer. Merging in the first costs most accuracy; in the last it saves least.
_MERGES = (0, 8, 8, 8, 8, 8, 8, 8, 8, 8, 0, 0)
_ATTENTION_WIDTH = WIDTH // ATTENTION_HEADS
_NEVER = 1e30
_MICROSOFT = "com.microsoft"


def vision_graph(checkpoint: Path, *, int8: bool) -> onnx.ModelProto:
    """From RGB bytes (224, 224, 3) to a feature (1, 768), not of unit length."""
    with safe_open(checkpoint, "numpy") as file:
        tower = _Tower("vision", file.get_tensor, int8)
        x = tower.embed_patches("input")
        sizes = tower.constant(
            np.ones(PATCHES_ACROSS**2)
        )  # How many patches each token stands for.
        for number, merges in enumerate(_MERGES):
            x = tower.op("Add", x, tower.attend(number, x, sizes))
            if merges and int8:
                x, sizes = tower.merge(x, sizes, merges)
            x = tower.op("Add", x, tower.feed_forward(number, x))
        return tower.model({"input": TensorProto.UINT8}, tower.pool(x, sizes))


def text_graph(checkpoint: Path, *, int8: bool) -> onnx.ModelProto:
    """From embedded tokens (64, 768) to a vector (1, 768), and the states of some `rows`.

    The last of those must be the last token, whose state gives the vector.
    """
    with safe_open(checkpoint, "numpy") as file:
        tower, x = _Tower("text", file.get_tensor, int8), "input"
        for number in range(LAYERS):
            x = tower.op("Add", x, tower.attend(number, x, None))
            if number == LAYERS - 1:  # From here on, no token reads another.
                x = tower.op("Gather", x, "rows")
            x = tower.op("Add", x, tower.feed_forward(number, x))
        states = tower.norm("final_layer_norm", x)
        vector = tower.linear("head", tower.op("Gather", states, [-1]))
        return tower.model({"input": TensorProto.FLOAT, "rows": TensorProto.INT64}, vector, states)


def round_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Weights (outputs, inputs) to whole numbers, and the step (outputs) that each stands for.

    Without VNNI, x86 multiplies two neighbouring weights by inputs up to 255 and adds them in 16
    bits. Keeping each pair's sum within 127 rules out overflow, so all processors agree, and it
    is finer than the usual cure of 7-bit weights.
    """
    pair_sums = weight.reshape(len(weight), -1, 2).sum(2)
    steps = np.maximum(np.abs(pair_sums).max(1), np.abs(weight).max(1)).clip(1e-12) / 127
    return np.rint(weight / steps[:, None]).astype(np.int8), steps


class _Graph:
    """Values are known by their names. Any other input to `op` becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: ArrayLike, **attributes: Any) -> str:
        return self.ops(1, kind, *inputs, **attributes)[0]

    def ops(self, count: int, kind: str, *inputs: ArrayLike, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"v{len(self.nodes)}_{place}" for place in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def model(self, input_types: dict[str, int], *outputs: str) -> onnx.ModelProto:
        graph = helper.make_graph(
            self.nodes,
            "tower",
            [helper.make_tensor_value_info(name, kind, None) for name, kind in input_types.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


class _Tower(_Graph):
    """Tokens are (T, 768) throughout."""

    def __init__(self, kind: str, read: Callable[[str], Floats], int8: bool) -> None:
        super().__init__()
        self._kind = kind
        self._read = lambda name: read(f"{kind}_model.{name}")
        self._scales = load_file(SHIPPED_SCALES) if int8 else None

    def embed_patches(self, picture: str) -> str:
        pixels = self.op("Cast", picture, to=TensorProto.FLOAT)
        pixels = self.op("Sub", self.op("Div", pixels, 127.5), 1.0)
        grid = self.op(
            "Reshape", pixels, [PATCHES_ACROSS, PATCH_SIDE, PATCHES_ACROSS, 3 * PATCH_SIDE]
        )
        patches = self.op(
            "Reshape", self.op("Transpose", grid, perm=[0, 2, 1, 3]), [PATCHES_ACROSS**2, -1]
        )
        weight, bias = self._affine("embeddings.patch_embedding")
        x = self.op("MatMul", patches, weight.transpose(2, 3, 1, 0).reshape(-1, WIDTH))
        return self.op("Add", x, bias + self._read("embeddings.position_embedding.weight"))

    def attend(self, number: int, x: str, sizes: str | None) -> str:
        layer = f"encoder.layers.{number}"
        parts = [self._affine(f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        weight, bias = map(np.concatenate, zip(*parts, strict=True))
        qkv = self._product(f"{number}.qkv", self.norm(f"{layer}.layer_norm1", x), weight, bias)
        heads = self.op("Reshape", qkv, [-1, 3 * ATTENTION_HEADS, _ATTENTION_WIDTH])
        q, k, v = self.ops(3, "Split", self.op("Transpose", heads, perm=[1, 0, 2]), num_outputs=3)
        scores = self.op(
            "FusedMatMul", q, k, domain=_MICROSOFT, transB=1, alpha=_ATTENTION_WIDTH**-0.5
        )
        read = self.op("Transpose", self._read_out(scores, sizes, v), perm=[1, 0, 2])
        joined = self.op("Reshape", read, [-1, WIDTH])
        return self._product(f"{number}.out", joined, *self._affine(f"{layer}.self_attn.out_proj"))

    def feed_forward(self, number: int, x: str) -> str:
        layer = f"encoder.layers.{number}"
        x = self.norm(f"{layer}.layer_norm2", x)
        x = self._product(f"{number}.fc1", x, *self._affine(f"{layer}.mlp.fc1"))
        x = self.op("FastGelu", x, domain=_MICROSOFT)
        return self._product(f"{number}.fc2", x, *self._affine(f"{layer}.mlp.fc2"))

    def merge(self, x: str, sizes: str, count: int) -> tuple[str, str]:
        """Average up to `count` pairs of tokens that are each other's nearest by Ward's cost."""
        op = self.op
        squares = op("ReduceSumSquare", x, [1], keepdims=0)
        products = op("FusedMatMul", x, x, domain=_MICROSOFT, transB=1, alpha=2.0)
        distances = op("Sub", self._pair_sums(squares), products)
        costs = op("Div", distances, self._pair_sums(op("Reciprocal", sizes)))
        costs = op("Add", costs, op("Mul", op("EyeLike", costs), _NEVER))
        nearest = op("ArgMin", costs, axis=1, keepdims=0)
        own = op("Range", 0, op("Size", sizes), 1)
        mutual = op("Equal", op("Gather", nearest, nearest), own)
        offered = op("And", mutual, op("Less", nearest, own))
        cost = op("Where", offered, op("ReduceMin", costs, [1], keepdims=0), _NEVER)
        cheapest, _ = self.ops(2, "TopK", cost, [count], largest=0)
        leaves = op("And", offered, op("LessOrEqual", cost, op("ReduceMax", cheapest)))

        kept = op("Compress", own, op("Not", leaves), axis=0)
        absorbs = op("And", mutual, op("Gather", leaves, nearest))
        gained = op("Gather", op("Where", absorbs, op("Gather", sizes, nearest), 0.0), kept)
        sizes = op("Add", op("Gather", sizes, kept), gained)
        stays, joins = op("Gather", x, kept), op("Gather", x, op("Gather", nearest, kept))
        share = op("Unsqueeze", op("Div", gained, sizes), [1])
        return op("Add", stays, op("Mul", op("Sub", joins, stays), share)), sizes

    def pool(self, x: str, sizes: str) -> str:
        """The query is fixed, so the tokens are pooled first and only the result is projected."""
        x = self.norm("post_layernorm", x)
        wq, wk, wv = self._read("head.attention.in_proj_weight").reshape(
            3, ATTENTION_HEADS, -1, WIDTH
        )
        bq, _, bv = self._read("head.attention.in_proj_bias").reshape(3, ATTENTION_HEADS, 1, -1)
        queries = (
            (self._read("head.probe") @ wq.transpose(0, 2, 1) + bq) @ wk * _ATTENTION_WIDTH**-0.5
        )
        scores = self.op("Gemm", queries[:, 0], x, transB=1)
        pooled = self.op("Unsqueeze", self._read_out(scores, sizes, x), [1])
        values = self.op("Add", self.op("MatMul", pooled, wv.transpose(0, 2, 1)), bv)
        x = self.linear("head.attention.out_proj", self.op("Reshape", values, [1, WIDTH]))
        hidden = self.linear("head.mlp.fc1", self.norm("head.layernorm", x))
        hidden = self.op("FastGelu", hidden, domain=_MICROSOFT)
        return self.op("Add", x, self.linear("head.mlp.fc2", hidden))

    def _read_out(self, scores: str, sizes: str | None, values: str) -> str:
        """A merged token draws as much attention as all its patches would."""
        scores = self.op("Add", scores, self.op("Log", sizes)) if sizes else scores
        return self.op("MatMul", self.op("Softmax", scores), values)

    def _pair_sums(self, values: str) -> str:
        return self.op("Add", values, self.op("Unsqueeze", values, [1]))

    def _product(self, name: str, x: str, weight: Floats, bias: Floats) -> str:
        """A few input channels are a thousand times the rest, and the scales even that out."""
        if self._scales is None:
            return self.op("Gemm", x, weight, bias, transB=1)
        scales, mean = self._scales[f"{self._kind}.{name}"].astype(np.float32)
        scaled = weight * scales
        whole, steps = round_weights(scaled)
        bias = bias + (scaled - whole * steps[:, None]) @ (mean / scales)
        x = self.op("Mul", x, 1 / scales)
        return self.op("DynamicQuantizeMatMul", x, whole.T, steps, "", bias, domain=_MICROSOFT)

    def linear(self, name: str, x: str) -> str:
        return self.op("Gemm", x, *self._affine(name), transB=1)

    def norm(self, name: str, x: str) -> str:
        return self.op("LayerNormalization", x, *self._affine(name), epsilon=1e-6)

    def _affine(self, name: str) -> tuple[Floats, Floats]:
        return self._read(f"{name}.weight"), self._read(f"{name}.bias")
