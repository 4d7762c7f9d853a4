"""What would give a plain hit its thumbnail. This reads all of the store's paths, so it is slow."""

import os
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from urllib.parse import unquote

from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.elasticsearch.enricher import Verdict
from gtpsearch.integrations.elasticsearch.outcomes import Plain, told
from gtpsearch.integrations.elasticsearch.path_map import names_video, without_query
from gtpsearch.integrations.elasticsearch.video_field import Sought


class Adviser:
    def __init__(self, store: Store) -> None:
        self._store = store

    def advice(self, verdict: Verdict, reason: Plain) -> str:
        detail = verdict.detail
        if reason is Plain.NOT_INDEXED:
            detail = self._not_indexed(verdict.sought)
        elif reason is Plain.NO_FIELD and (
            other := next(_fields_with_videos(verdict.hit.json.get("_source")), None)
        ):
            detail = f"Try --video-field {shlex.quote(other)}."
        return told(reason, detail)

    def _not_indexed(self, sought: Sought) -> str:
        for path in sought.paths:
            if path in self._failures:
                return f"Indexing {path} failed: {self._failures[path]}."
        for path in sought.paths:
            if os.path.isfile(path):  # noqa: PTH113
                return f"Run `gtpsearch index {shlex.quote(path)}`."
        for value in sought.values:
            if pair := self._path_map_for(value):
                return f"A file of that name is. Try --path-map {shlex.quote(pair)}."
        local = [without_query(path) for path in sought.paths]
        tried = ", ".join(dict.fromkeys(local or map(without_query, sought.values)))
        return f"No indexed file has that name, and no manifest that id. Looked for {tried}."

    def _path_map_for(self, value: str) -> str | None:
        """From the stored file whose path ends most like it."""
        parts = without_query(value).replace("\\", "/").split("/")
        names = list(map(unquote, parts))

        def alike(other: list[str]) -> int:
            return sum(names[-count:] == other[-count:] for count in range(1, len(names) + 1))

        if (stored := max(self._by_name.get(names[-1], ()), key=alike, default=None)) is None:
            return None
        shared = alike(stored)
        return f"{'/'.join(parts[:-shared])}={'/'.join(stored[:-shared]) or '/'}"

    @cached_property
    def _failures(self) -> dict[str, str]:
        return {str(path): failure.reason for path, failure in self._store.failures().items()}

    @cached_property
    def _by_name(self) -> dict[str, list[list[str]]]:
        found: dict[str, list[list[str]]] = {}
        for source in self._store.source_files():
            parts = str(source.path).replace(os.sep, "/").split("/")
            found.setdefault(parts[-1], []).append(parts)
        return found


def _fields_with_videos(node: object, name: str = "") -> Iterator[str]:
    if isinstance(node, Mapping):
        for key, value in node.items():
            yield from _fields_with_videos(value, f"{name}.{key}" if name else key)
    elif isinstance(node, list):
        for item in node:
            yield from _fields_with_videos(item, name)
    elif isinstance(node, str) and names_video(node):
        yield name
