"""Run models on torch: at full precision, and within a GPU's memory."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def full_precision(device: torch.device) -> AbstractContextManager[object]:
    """cuDNN would run the GRUs with 10-bit fractions, and close picks would differ from a CPU's."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


def in_batches(
    run: Callable[[Sequence[Item]], Sequence[Answer]], items: Sequence[Item]
) -> list[Answer]:
    """All at once. A batch that runs out of memory is halved, and so are all after it."""
    answers: list[Answer] = []
    most = len(items)
    while batch := items[len(answers) : len(answers) + most]:
        try:
            answers += run(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            most = len(batch) // 2
    return answers
