"""Export the network's ONNX graphs: python -m gtpsearch.gtp.head.export [HEAD FOLDER]

Without arguments, it writes those that the package ships. Run it after any change to `network/`.
"""

import io
import json
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.head.file import FORMAT_VERSION, HeadShape
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.onnx_head import ENCODER_GRAPH, PICKER_GRAPH, WEIGHTS_READ, shipped_graphs
from gtpsearch.gtp.head.runner import inputs_of
from gtpsearch.gtp.head.selection import excerpt
from gtpsearch.gtp.head.torch_head import TorchHead, encode_window, load_head, traces

_OPSET = 18
# The axes that vary. All inputs start with the batch.
_AXES = {
    **dict.fromkeys(("features", "clip_mask", "pickable", "encodings"), ("B", "T")),
    **dict.fromkeys(("words", "word_mask"), ("B", "N")),
    **dict.fromkeys(("vectors", "keep"), ("B",)),
}


class _Call(nn.Module):
    """The exporter wants a module, whose inputs are in a fixed order."""

    def __init__(self, head: Head, function: Callable[..., object], names: Sequence[str]) -> None:
        super().__init__()
        self.head, self._function, self._names = head, function, names

    def forward(self, *inputs: Tensor) -> object:
        return self._function(self.head, **dict(zip(self._names, inputs, strict=True)))


def export(head: Head, folder: Path) -> None:
    inputs = _example(head)
    graphs = {
        ENCODER_GRAPH: _traced(head, encode_window, {"features": inputs["features"]}),
        PICKER_GRAPH: _traced(head, traces, inputs),
    }
    read = {name: _leave_out_weights(model.graph) for name, model in graphs.items()}
    files = {name: model.SerializeToString() for name, model in graphs.items()}
    for name, content in (files | {WEIGHTS_READ: json.dumps(read).encode()}).items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)


def _example(head: Head) -> dict[str, NDArray[Any]]:
    """Only its types and ranks matter."""
    features = np.zeros((11, FEATURE_SIZE), np.float16)
    sentence = Embedding(np.zeros(FEATURE_SIZE, np.float32), features[:7])
    encodings = TorchHead(head).encode_video(features)
    return inputs_of([excerpt(sentence, features, encodings, np.ones(11, np.bool_))] * 3, False)


def _traced(
    head: Head, function: Callable[..., object], inputs: dict[str, NDArray[Any]]
) -> onnx.ModelProto:
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Call(head, function, list(inputs)).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            file,
            input_names=list(inputs),
            dynamic_axes={name: dict(enumerate(_AXES[name])) for name in inputs},
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter needs another package.
            # Either folding or merging equal weights would tie the graph to this head's values.
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    model = onnx.load_from_string(file.getvalue())
    del model.graph.input[len(inputs) :]
    return model


def _leave_out_weights(graph: onnx.GraphProto) -> dict[str, list[int]]:
    """Also names them as a head's file does. Returns their shapes."""
    for node in graph.node:
        node.name = ""
        node.input[:] = [name.removeprefix("head.") for name in node.input]
    for weight in graph.initializer:
        weight.name = weight.name.removeprefix("head.")
        onnx.external_data_helper.set_external_data(weight, "absent")
        weight.ClearField("raw_data")
    return {weight.name: list(weight.dims) for weight in graph.initializer}


if __name__ == "__main__":
    if sys.argv[1:]:
        export(load_head(Path(sys.argv[1])), Path(sys.argv[2]))
    else:
        for version in range(1, FORMAT_VERSION + 1):
            export(Head(HeadShape(format=version)).eval(), shipped_graphs(version))
