"""Write docs/cli.md from the commands themselves: python -m scripts.cli_reference"""

import inspect
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from typer.main import get_command

from gtpsearch.integrations.cli import app

PAGE = Path(__file__).parent.parent / "docs/cli.md"

_OPENING = """# Command reference

`python -m scripts.cli_reference` writes this page from the same text as `--help`.

Results go to standard output, and progress and warnings to standard error. A mistake that you can
fix exits with status 1, and wrong usage with 2.

`gtpsearch --version` shows the version, and the runtime, device and decoder in use.
"""


def reference() -> str:
    return "\n".join([_OPENING, *_sections(get_command(app), "gtpsearch")])


def _sections(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _sections(inner, f"{name} {word}")
        return
    yield f"## `{name}`\n\n{inspect.cleandoc(command.help)}\n"
    yield "\n".join(["| | Meaning | Default |", "|---|---|---|", *map(_row, command.params), ""])


def _row(parameter: Any) -> str:
    default, value = parameter.default, parameter.metavar or ""
    if isinstance(default, Enum):
        default, value = default.value, "/".join(choice.value for choice in type(default))
    flag = parameter.opts[0] if parameter.param_type_name == "option" else ""
    shown = "" if default is None or default is False or default == "" else f"`{default}`"
    usage = f"{flag} {value}".strip().replace("|", r"\|")
    return f"| `{usage}` | {parameter.help} | {'required' if parameter.required else shown} |"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
