"""Choose a device, and fit work into its memory."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch

from gtpsearch.gtp.errors import InputError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def resolve_device(name: torch.device | str) -> torch.device:
    """The device "auto" is a GPU if torch can use one."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"The device is {name!r}; it must be auto, cpu or cuda.") from None
    if device.type == "cuda" and not torch.cuda.is_available():
        cause = "sees no GPU" if torch.version.cuda else "is a build without CUDA"
        raise InputError(f"The device is cuda, but this torch {cause}. Use --device cpu.")
    return device


def full_precision(device: torch.device) -> AbstractContextManager[object]:
    """cuDNN would run the GRUs with 10-bit fractions, and close picks would differ from a CPU's."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


def in_batches(
    run: Callable[[Sequence[Item]], Sequence[Answer]], items: Sequence[Item], most: int
) -> list[Answer]:
    """A batch that runs out of memory is halved, and so are all after it."""
    answers: list[Answer] = []
    while batch := items[len(answers) : len(answers) + most]:
        try:
            answers += run(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            most = len(batch) // 2
    return answers
