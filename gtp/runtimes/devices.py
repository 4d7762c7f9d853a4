"""Choose a device and its runtime. On a machine without a GPU, this does not import torch."""

import ctypes
import importlib.util
import os
import re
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
    gpus = usable_gpus()
    if name == "auto":
        name = "cuda" if gpus else CPU
    elif (number := gpu_number(name)) not in gpus and (number is not None or not gpus):
        raise InputError(f"The device is {name}, but {_why_not(number or 0)}. Use --device cpu.")
    return f"cuda:{gpus[0]}" if name == "cuda" and gpus[0] else name


def describe_device(device: str) -> str:
    """What "auto" resolved to, with the card's name, or with the reason why it is no GPU."""
    if device == CPU:
        return f"cpu ({_why_not(0)})"
    import torch

    return f"{device} ({torch.cuda.get_device_name(device)})"


def gpu_number(device: str) -> int | None:
    """The 1 of "cuda:1"."""
    if not (found := re.fullmatch(r"auto|cuda(?::([0-9]{1,3}))?", device)) and device != CPU:
        raise _unknown(device)
    return int(found[1]) if found and found[1] else None


def gpu_count() -> int:
    """All that torch sees."""
    if _why_no_gpu():
        return 0
    import torch

    return max(1, torch.cuda.device_count())


def usable_gpus() -> list[int]:
    """torch also calls a card available that it has no kernels for, such as a GTX 1080."""
    return [number for number in range(gpu_count()) if _has_kernels(number)]


def show_only_usable_gpus(device: str) -> int:
    """Hide the others, and any that were not asked for, from child processes. Gives the count."""
    numbers = [] if device == CPU else usable_gpus()
    if (chosen := gpu_number(device)) is not None:
        numbers = [chosen]
    if numbers and len(numbers) < gpu_count():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = (visible.split(",")[number] if visible else str(number) for number in numbers)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(names)
    return len(numbers)


def runs_on_onnx(device: str) -> bool:
    """ONNX Runtime is not built for every processor. Where it is missing, torch stands in."""
    return device == CPU and importlib.util.find_spec("onnxruntime") is not None


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _known_to_torch(name: str) -> str:
    import torch

    try:
        return str(torch.device(name))
    except RuntimeError:
        raise _unknown(name) from None


def _unknown(name: str) -> InputError:
    return InputError(f"The device is {name!r}; it must be auto, cpu or cuda.")


def _has_kernels(number: int) -> bool:
    """Binary code runs on later cards of its major version, and PTX on all later ones."""
    import torch

    if not (built := re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))):
        return True  # ROCm has other names.
    card = torch.cuda.get_device_capability(number)
    return any(
        (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0])
        for kind, major, minor in built
    )


def _why_not(number: int) -> str:
    if lack := _why_no_gpu():
        return lack
    if number >= (count := gpu_count()):
        return f"the last GPU is cuda:{count - 1}"
    import torch

    return f"this build of torch has no kernels for the {torch.cuda.get_device_name(number)}"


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
