"""A head on disk: one safetensors file that names its shape and its backbone."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from gtpsearch.gtp.assets import BACKBONE
from gtpsearch.gtp.errors import ModelError
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.network.head import Head, HeadShape

_KEY = "gtpsearch"
_FORMAT_VERSION = 1


def save_head(head: Head, path: Path) -> None:
    about = {"format": _FORMAT_VERSION, "backbone": BACKBONE, "shape": asdict(head.shape)}
    weights = {name: tensor.cpu().contiguous() for name, tensor in head.state_dict().items()}
    with replacing(path) as partial:
        partial.write_bytes(save(weights, {_KEY: json.dumps(about)}))


def load_head(path: Path, device: torch.device | str = "cpu") -> Head:
    if not path.is_file():
        raise ModelError(f"There is no head file at {path}.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})[_KEY])
            if about["format"] > _FORMAT_VERSION:
                raise ModelError(f"The head {path} is from a newer version. Upgrade gtpsearch.")
            if about["backbone"] != BACKBONE:
                raise ModelError(
                    f"The head {path} is for the backbone {about['backbone']}, not {BACKBONE}."
                )
            with torch.random.fork_rng([]):  # Leave a host program's random state alone.
                head = Head(HeadShape(**about["shape"]))
            head.load_state_dict({name: file.get_tensor(name) for name in head.state_dict()})
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path} is not a head written by `gtpsearch train`.") from error
    return head.to(device).eval()
