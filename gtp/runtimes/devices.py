"""Choose a device and its runtime. On a machine without a GPU, this does not import torch."""

import ctypes
import importlib.util
import os
import runpy
import sys
from pathlib import Path

from gtpsearch.gtp.errors import InputError

CPU = "cpu"


def resolve_device(device: object) -> str:
    """From a name or a `torch.device`. "auto" is a GPU if torch can use one."""
    name = str(device)
    if name.partition(":")[0] == CPU:
        return CPU
    if name.partition(":")[0] not in ("auto", "cuda"):
        return _known_to_torch(name)
    lack = _why_no_gpu()
    if name == "auto":
        return CPU if lack else "cuda"
    if lack:
        raise InputError(f"The device is cuda, but {lack}. Use --device cpu.")
    return _known_to_torch(name)


def runs_on_onnx(device: str) -> bool:
    """ONNX Runtime is not built for every processor. Where it is missing, torch stands in."""
    return device == CPU and importlib.util.find_spec("onnxruntime") is not None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _known_to_torch(name: str) -> str:
    import torch

    try:
        return str(torch.device(name))
    except RuntimeError:
        raise InputError(f"The device is {name!r}; it must be auto, cpu or cuda.") from None


def _why_no_gpu() -> str | None:
    """torch takes seconds to import, so it is asked last."""
    if (spec := importlib.util.find_spec("torch")) is None:
        return "torch is not installed"
    build = runpy.run_path(str(Path(str(spec.origin)).with_name("version.py")))
    if not (build["cuda"] or build["hip"]):
        return "this torch is a build without CUDA"
    if build["hip"] or _driver_sees_a_gpu():
        import torch

        if torch.cuda.is_available():
            return None
    return "this torch sees no GPU"


def _driver_sees_a_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)  # With no visible GPU, it is CUDA_ERROR_NO_DEVICE.
