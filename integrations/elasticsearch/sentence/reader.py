"""Walk a request as the language's table says, and collect its texts."""

import base64
import json
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS
from gtpsearch.integrations.elasticsearch.sentence.field_names import Holds, held_by
from gtpsearch.integrations.elasticsearch.sentence.language import (
    LANGUAGE,
    Into,
    Ranks,
    Role,
    Step,
    Words,
)
from gtpsearch.integrations.elasticsearch.sentence.query_string import Part, parts_of

MAX_DEPTH = 50
MAX_VISITS = 10_000
_CHARACTERS_PER_VISIT = 2
_MAX_KEYS = 100


class Text(NamedTuple):
    text: str
    role: Role
    holds: Holds


class Reader:
    """`ranked` is whether something but words orders the hits, and `by_vector` if a vector does."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self.texts: list[Text] = []
        self.ranked = self.by_vector = False
        self._visits = 0
        for name, steps in LANGUAGE["search"].items():
            if request.get(name) is not None:
                self._follow(steps, request[name], Role.SCORES, None, 0)

    def _follow(
        self, steps: list[Step], body: object, role: Role, field: str | None, depth: int
    ) -> None:
        for step in steps:
            if isinstance(step, Words):
                for value, named in self._at(step.paths, body, field):
                    if isinstance(value, str):
                        self._read(step, value, role, [named] if named else self._fields(body))
            elif isinstance(step, Into):
                for value, named in self._at(step.paths, body, field):
                    node = self._unwrapped(value) if step.base64 else value
                    self._enter(step.section, node, max(role, step.role), named, depth + 1)
            elif role is not Role.FILTERS:
                self.ranked = True
                if role is not Role.RERANKS:
                    self.by_vector |= step.vector or self._has_vector(step, body)

    def _enter(self, section: str, node: object, role: Role, field: str | None, depth: int) -> None:
        if not isinstance(node, Mapping):
            return
        unknown: list[Step] = [Ranks()] if section == "query" else []
        for name, body in node.items():
            if not self._may_visit(depth=depth):
                return
            self._follow(LANGUAGE[section].get(name, unknown), body, role, field, depth)

    def _read(self, step: Words, text: str, role: Role, fields: list[str]) -> None:
        text = text[:MAX_SENTENCE_CHARACTERS]
        self._visits += len(text) // _CHARACTERS_PER_VISIT
        if text.startswith("${"):  # A template query's placeholder.
            return
        default = held_by(fields)
        for part in parts_of(text, step.syntax) if step.syntax else [Part(text)]:
            holds = held_by([part.field]) if part.field else default
            if holds is Holds.PROSE or not (part.field or step.prose_only):
                self.texts.append(Text(part.text, Role.FILTERS if part.bare else role, holds))

    def _fields(self, body: object) -> list[str]:
        found = islice(self._at("fields default_field", body, None), _MAX_KEYS)
        return [name for name, _ in found if isinstance(name, str)]

    def _has_vector(self, step: Ranks, body: object) -> bool:
        return any(
            isinstance(value, Collection) and not isinstance(value, str | Mapping)
            for params, _ in self._at(step.params, body, None)
            if isinstance(params, Mapping)
            for value in islice(params.values(), _MAX_KEYS)
        )

    def _unwrapped(self, value: object) -> object:
        if not isinstance(value, str) or not self._may_visit(len(value) // 100):
            return None
        try:
            return json.loads(base64.b64decode(value))
        except (ValueError, RecursionError):  # The servers also take YAML and binary formats.
            return None

    def _at(self, paths: str, body: Any, field: str | None) -> Iterator[tuple[Any, str | None]]:
        """The values at the paths, each with the name of the field that it is about."""
        for path in paths.split():
            yield from self._down([] if path == "." else path.split("."), body, field)

    def _down(
        self, keys: list[str], value: Any, field: str | None
    ) -> Iterator[tuple[Any, str | None]]:
        for item in value if isinstance(value, list | tuple) else [value]:
            if not self._may_visit():
                return
            node = item.to_dict() if hasattr(item, "to_dict") else item  # The clients' builders.
            if not keys:
                yield node, field
            elif isinstance(node, Mapping) and node:
                key, _, wanted = keys[0].partition("=")
                if key in ("FIELD", "*"):
                    name, inner = next(iter(node.items()))
                    yield from self._down(keys[1:], inner, str(name) if key == "FIELD" else None)
                elif key in node and (not wanted or node[key] == wanted):
                    yield from self._down(keys[1:], node if wanted else node[key], field)

    def _may_visit(self, count: int = 1, depth: int = 0) -> bool:
        self._visits += count
        if self._visits <= MAX_VISITS and depth <= MAX_DEPTH:
            return True
        self.ranked = self.by_vector = True  # What is left unread may rank the hits.
        return False
