"""A head in each released format gives what it gave in its release.

heads/format-N.json has the shapes of its weights, and what it computed with those made up here.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.head.file import read_head
from gtpsearch.gtp.head.selection import excerpt, open_head
from gtpsearch.gtp.head.torch_head import TorchHead, load_head, save_head

RECORDS = Path(__file__).with_name("heads")
ABOUT = {
    "backbone": "google/siglip2-base-patch16-224",
    "shape": {"gru_size": 32, "graph_layers": 2},
}


def made_up(name, shape, size=0.1):
    """NumPy promises that this generator's numbers never change."""
    values = np.random.RandomState(zlib.crc32(name.encode())).normal(0, size, shape)
    return np.array(values + name.endswith("scale"), np.float32)


def write(path, shapes, version):
    weights = {name: made_up(name, shape) for name, shape in shapes.items()}
    save_file(weights, path, {"gtpsearch": json.dumps({"format": version} | ABOUT)})
    return path


def computed(head):
    features = made_up("clips", (12, 768), 0.02) + made_up("scenes", (3, 768), 0.03).repeat(4, 0)
    features = features.astype(np.float16)
    sentence = Embedding(made_up("sentence", 768, 0.036), made_up("words", (4, 768)))
    (trace,) = head.run(
        [excerpt(sentence, features, head.encode_video(features), np.ones(12, bool))]
    )
    return trace.places.tolist(), trace.chances.tolist()


@pytest.mark.parametrize("runtime", ["onnx", "torch", "saved again"])
@pytest.mark.parametrize("version", [1, 2])
def test_it_picks_the_same(tmp_path, version, runtime):
    record = json.loads((RECORDS / f"format-{version}.json").read_text())
    path = write(tmp_path / "head", record["shapes"], version)
    if runtime == "saved again":
        save_head(load_head(path), path)
        assert read_head(path).shape.format == version
    head = TorchHead(load_head(path)) if runtime == "torch" else open_head(path, "cpu")
    places, chances = computed(head)
    assert (places, chances) == (record["places"], pytest.approx(record["chances"], abs=1e-3))
    assert not len(head.backgrounds(np.zeros((3, 65), np.float16)))  # Its bank is another.
