"""A head on disk: one safetensors file that names its shape and its backbone."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from gtpsearch.gtp.backbone.spec import BACKBONE
from gtpsearch.gtp.errors import ModelError
from gtpsearch.gtp.files import absolute, replacing
from gtpsearch.gtp.runtimes.on_numpy import Floats

SHIPPED_HEAD = Path(__file__).parent / "weights" / "head.safetensors"
SHIPPED = "shipped"
"""In place of a head's file: the head that comes with the package."""

_KEY = "gtpsearch"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class HeadShape:
    """The `format` says which cues it reads."""

    gru_size: int = 32
    graph_layers: int = 2
    format: int = FORMAT_VERSION


@dataclass(frozen=True)
class HeadFile:
    path: Path
    shape: HeadShape
    weights: dict[str, Floats]

    def not_a_head(self) -> ModelError:
        """For when the weights turn out not to fit the shape."""
        return _not_a_head(self.path)


def head_path(head: "str | os.PathLike[str]") -> Path:
    return SHIPPED_HEAD if head == SHIPPED else absolute(head)


def write_head(head: HeadFile) -> None:
    shape = asdict(head.shape)
    about = {"format": shape.pop("format"), "backbone": BACKBONE, "shape": shape}
    with replacing(head.path) as partial:
        partial.write_bytes(save(head.weights, {_KEY: json.dumps(about)}))


def read_head(path: Path) -> HeadFile:
    if not path.is_file():
        raise ModelError(f"There is no head file at {path}.")
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {})[_KEY])
            if about["format"] > FORMAT_VERSION:
                raise ModelError(f"The head {path} is from a newer version. Upgrade gtpsearch.")
            if about["backbone"] != BACKBONE:
                raise ModelError(
                    f"The head {path} is for the backbone {about['backbone']}, not {BACKBONE}."
                )
        return HeadFile(path, HeadShape(**about["shape"], format=about["format"]), load_file(path))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _not_a_head(path) from error


def _not_a_head(path: Path) -> ModelError:
    return ModelError(f"{path} is not a head written by `gtpsearch train`.")
