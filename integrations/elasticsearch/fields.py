"""Read a field of someone's document."""

from collections.abc import Iterator, Mapping


def values_at(node: object, name: str) -> Iterator[str]:
    """The texts and whole numbers at a dotted name. A dot may be a level, or part of one key."""
    if isinstance(node, list):
        for item in node:
            yield from values_at(item, name)
    elif isinstance(node, Mapping):
        for key, value in node.items():
            if f"{name}.".startswith(f"{key}."):
                yield from values_at(value, name[len(key) + 1 :])
    elif type(node) in (str, int) and node != "" and not name:
        yield str(node)
