"""Write docs/reference.md from the docstrings: python -m scripts.python_reference"""

import ast
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gtpsearch.query.collections import Collections
from scripts.surface import PACKAGES, is_public

PAGE = Path(__file__).parent.parent / "docs/reference.md"

_OPENING = """# Python reference

This page lists every public name. The [Python API](python.md) is an introduction, with examples.
A `Location` is a `pathlib.Path`, or a `upath.UPath` for a video at an address such as `s3://`.
`python -m scripts.python_reference` writes this page from the docstrings.
"""
_REACHED_THROUGH_OTHERS = {"gtpsearch.query": [Collections]}
_LINE_LENGTH = 100


def reference() -> str:
    parts = [_OPENING]
    for package in PACKAGES:
        module = importlib.import_module(f"gtpsearch.{package}")
        things = [getattr(module, name) for name in module.__all__]
        things += _REACHED_THROUGH_OTHERS.get(module.__name__, [])
        parts.append(f"## `{module.__name__}`\n")
        for thing in sorted(things, key=lambda thing: thing.__name__.lower()):
            parts += _class(thing) if inspect.isclass(thing) else _function(thing, "###")
    return "\n".join(parts)


def _class(thing: type) -> Iterator[str]:
    yield f"### `{thing.__name__}`\n"
    own = vars(thing)
    if "__init__" in own and "__dataclass_fields__" not in own and thing is not Collections:
        yield _signature(own["__init__"], thing.__name__)
    yield f"{_docstring(thing)}\n"
    public = {name: value for name, value in own.items() if not name.startswith("_")}
    rows = list(_fields(thing))
    for name, value in public.items():
        if isinstance(value, property) and (returns := _definition(value.fget).returns):
            rows.append(_row(name, returns, _docstring(value.fget)))
    if rows:
        yield "\n".join(["| Attribute | Type | Meaning |", "|---|---|---|", *rows, ""])
    for method in filter(inspect.isfunction, public.values()):
        if is_public(method):
            yield from _function(method, "####")


def _function(function: Any, heading: str) -> Iterator[str]:
    yield f"{heading} `{function.__qualname__}`\n"
    yield _signature(function, function.__name__)
    yield f"{_docstring(function)}\n"


def _fields(thing: type) -> Iterator[str]:
    """A field's docstring is the string under it, which Python does not keep."""
    for node, following in itertools.pairwise([*_definition(thing).body, None]):
        if isinstance(node, ast.AnnAssign) and (name := ast.unparse(node.target))[0] != "_":
            if not isinstance(following, ast.Expr):
                raise ValueError(f"{thing.__name__}.{name} has no docstring.")
            yield _row(name, node.annotation, ast.literal_eval(following.value))


def _row(name: str, annotation: ast.expr, meaning: str) -> str:
    cells = (f"`{name}`", f"`{_type(annotation)}`", " ".join(meaning.split()))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _signature(function: Any, name: str) -> str:
    """With the values of the defaults. The docstring says what each argument takes."""
    parameters = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name != "self"
    ]
    text = name + re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(parameters)))
    if function.__name__ != "__init__":
        text += f" -> {_type(_definition(function).returns)}"
    return f"```text\n{textwrap.fill(text, _LINE_LENGTH, subsequent_indent='    ')}\n```\n"


def _type(annotation: ast.expr) -> str:
    return ast.unparse(annotation).strip("'")


def _definition(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _docstring(thing: Any) -> str:
    if not (text := ast.get_docstring(_definition(thing))):
        raise ValueError(f"{thing.__qualname__} has no docstring.")
    return text


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
