"""The head on torch, for training and for GPUs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from gtpsearch.gtp.head.file import HeadFile, read_head, write_head
from gtpsearch.gtp.head.network.batch import Batch
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.runner import BANK, PICTURE_MEAN, Excerpt, HeadRunner, Trace, inputs_of
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.gtp.runtimes.on_torch import full_precision, in_batches


def save_head(head: Head, path: Path) -> None:
    weights = {
        name: tensor.cpu().contiguous().numpy() for name, tensor in head.state_dict().items()
    }
    write_head(HeadFile(path, head.shape, weights))


def load_head(path: Path, device: str = "cpu") -> Head:
    file = read_head(path)
    try:
        with torch.random.fork_rng([]):  # Leave a host program's random state alone.
            head = Head(file.shape)
        head.load_state_dict({name: torch.tensor(file.weights[name]) for name in head.state_dict()})
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise file.not_a_head() from error
    return head.to(device).eval()


def encode_window(head: Head, features: Tensor) -> Tensor:
    return head.encode(features, torch.ones_like(features[..., 0], dtype=torch.bool))


def traces(head: Head, encodings: Tensor, keep: Tensor, **batch: Tensor) -> tuple[Tensor, ...]:
    """From `inputs_of` to the fields of `Trace`, with a row for each excerpt."""
    output = head(Batch(**batch), encodings, keep=keep)
    places, log_e = output.picks.places[:, 0], output.picks.log_e[:, 0]
    return places, output.relevance.sigmoid(), output.attention, output.graph, log_e.exp()


class TorchHead(HeadRunner):
    def __init__(self, head: Head) -> None:
        self._head = head
        super().__init__(*(head.get_buffer(name).cpu().numpy() for name in (PICTURE_MEAN, BANK)))

    @torch.inference_mode()
    def run(self, excerpts: Sequence[Excerpt], *, cues_only: bool = False) -> list[Trace]:
        def run_some(some: Sequence[Excerpt]) -> list[Trace]:
            inputs = {name: self._tensor(a) for name, a in inputs_of(some, cues_only).items()}
            with full_precision(self._head.device):
                outputs = traces(self._head, **inputs)
            return list(map(Trace, *(output.cpu().numpy() for output in outputs)))

        return in_batches(run_some, excerpts)

    @torch.inference_mode()
    def _encode(self, window: Floats) -> Floats:
        return encode_window(self._head, self._tensor(window)).cpu().numpy()

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._head.device)
