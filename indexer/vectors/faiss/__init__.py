"""The vector index in FAISS files. Importing this loads FAISS, with two settings of ours.

The OpenBLAS in FAISS's wheels goes by a processor's model number. It takes one that it does not
know, such as an Ice Lake Xeon, for a Pentium 4, and clusters four times as slowly. And FAISS's
idle threads would spin on cores that indexing needs. Both libraries read the environment once, as
they load, so it is changed only for that moment. What the user has set stays.
"""

import importlib
import os
from collections.abc import Set

from gtpsearch.gtp.runtimes.on_numpy import processor_features

# By NumPy's names for instruction sets, which changed in version 2.4. The best comes first.
_CORE_TYPES = {"SkylakeX": {"AVX512_SKX", "X86_V4"}, "Haswell": {"AVX2", "X86_V3"}}


def core_type(features: Set[str]) -> str | None:
    return next((name for name, any_of in _CORE_TYPES.items() if any_of & features), None)


def _load_faiss() -> None:
    wanted = {"OPENBLAS_CORETYPE": core_type(processor_features()), "OMP_WAIT_POLICY": "PASSIVE"}
    ours = {name: value for name, value in wanted.items() if value and name not in os.environ}
    os.environ.update(ours)
    try:
        importlib.import_module("faiss")
    finally:
        for name in ours:
            del os.environ[name]


_load_faiss()
