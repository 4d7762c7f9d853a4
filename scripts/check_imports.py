"""Check that imports run one way, and that the model's package does no SQL, Ray or video I/O."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ("gtp", "indexer", "query", "integrations")
NOT_IN_GTP = ("alembic", "av", "elasticsearch", "faiss", "ray", "sqlalchemy", "sqlite3")


def imports(file: Path) -> Iterator[tuple[int, str]]:
    """Each imported name with its line, including imports inside functions."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((node.lineno, f"{module}.{alias.name}") for alias in node.names)


def violations(root: Path) -> Iterator[str]:
    for place, layer in enumerate(LAYERS):
        banned = [f"gtpsearch.{above}" for above in LAYERS[place + 1 :]]
        banned += [*LAYERS, "", *(NOT_IN_GTP if layer == "gtp" else ())]  # "" is a relative import.
        for file in sorted((root / layer).rglob("*.py")):
            for line, name in imports(file):
                if any(f"{name}.".startswith(f"{prefix}.") for prefix in banned):
                    yield f"{file.relative_to(root)}:{line}: {layer} must not import {name}"


if __name__ == "__main__":
    if found := list(violations(Path(__file__).parent.parent)):
        sys.exit("\n".join(found))
    print("Imports run one way.")
