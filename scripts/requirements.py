"""Print gtpsearch's dependencies for `pip install -r`, without those that a machine does not need.

pip cannot leave out a dependency, and torch brings gigabytes of CUDA on Linux. So a small install
is this list, followed by `pip install --no-deps .`. It needs only the standard library.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
LEFT_OUT = {"query": ("torch", "ray", "matplotlib"), "cpu": ("torch",), "full": ()}


def requirements(kind: str, extras: Sequence[str] = ()) -> list[str]:
    import tomllib  # Here, so that an old Python gets as far as the message in `main`.

    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    by_name = {re.split(r"[^\w.-]", line)[0]: line for line in project["dependencies"]}
    lines = [line for name, line in by_name.items() if name not in LEFT_OUT[kind]]
    if "torch" in LEFT_OUT[kind]:
        if "speech" in extras:
            raise ValueError(f"The speech extra needs torch, so use full in place of {kind}.")
        # torch still runs the models on the processors that ONNX Runtime is not built for.
        built_for = by_name["onnxruntime"].partition("; platform_machine in ")[2]
        lines.append(f"{by_name['torch']}; platform_machine not in {built_for}")
    known = project["optional-dependencies"]
    for extra in extras:
        if extra not in known:
            raise ValueError(f"There is no extra {extra!r}. The extras are {', '.join(known)}.")
        lines += known[extra]
    return lines


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"gtpsearch needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kind",
        choices=LEFT_OUT,
        help="cpu leaves out torch; query also Ray and matplotlib; full leaves out nothing",
    )
    parser.add_argument("--extras", default="", metavar="NAMES", help="such as cluster,mcp")
    arguments = parser.parse_args()
    try:
        print(*requirements(arguments.kind, arguments.extras.replace(",", " ").split()), sep="\n")
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
