"""The vector index in FAISS files. Importing this loads FAISS, with the right matrix kernels.

The OpenBLAS in FAISS's wheels goes by a processor's model number. It takes one that it does not
know, such as an Ice Lake Xeon, for a Pentium 4, and clusters four times as slowly. It reads
OPENBLAS_CORETYPE once, as it loads, so the variable is set only for that moment.
"""

import importlib
import os
from collections.abc import Set

from gtpsearch.gtp.runtimes.on_numpy import processor_features

_VARIABLE = "OPENBLAS_CORETYPE"
# By NumPy's names for instruction sets, which changed in version 2.4. The best comes first.
_CORE_TYPES = {"SkylakeX": {"AVX512_SKX", "X86_V4"}, "Haswell": {"AVX2", "X86_V3"}}


def core_type(features: Set[str]) -> str | None:
    return next((name for name, any_of in _CORE_TYPES.items() if any_of & features), None)


if _VARIABLE not in os.environ and (_core_type := core_type(processor_features())):
    os.environ[_VARIABLE] = _core_type
    try:
        importlib.import_module("faiss")
    finally:
        del os.environ[_VARIABLE]
