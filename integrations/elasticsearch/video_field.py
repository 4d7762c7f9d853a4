"""Find which video file a hit stands for."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from gtpsearch.indexer.sources.locations import StrPath, is_address, locate
from gtpsearch.integrations.elasticsearch.hits import Hit, Json

Lookup = Callable[[str, Json], Mapping[str, Json]]
"""Runs a search on these indices, with the caller's own credentials."""

_MAX_RESULT_WINDOW = 10_000

_log = logging.getLogger(__name__)


class VideoField:
    def __init__(self, name: str, path_map: Mapping[str, StrPath]) -> None:
        self._name = name
        self._prefixes = [
            (prefix and prefix.replace("\\", "/").rstrip("/") + "/", locate(path_map[prefix]))
            for prefix in sorted(path_map, key=len, reverse=True)
        ]

    def paths_of(self, hits: Sequence[Hit], lookup: Lookup | None) -> list[list[str]]:
        lacking = [
            hit.json
            for hit in hits
            if hit.filtered and {"_index", "_id"} <= hit.json.keys() and not self._values(hit.json)
        ]
        fetched = {}
        try:
            fetched = self._look_up(lacking, lookup) if lacking and lookup else {}
        except Exception as error:  # noqa: BLE001 (the other hits can still have thumbnails)
            _log.warning("No thumbnails for %d hits: the lookup failed, %r", len(lacking), error)
        keys = ((hit.json.get("_index", ""), hit.json.get("_id", "")) for hit in hits)
        return [self.paths(fetched.get(key, hit.json)) for key, hit in zip(keys, hits, strict=True)]

    def _look_up(self, hits: Sequence[Json], lookup: Lookup) -> dict[tuple[str, str], Json]:
        """Fetch the field for hits that the request's filter stripped it from.

        This is a search of its own, so that the caller's request and response are never changed.
        """
        indices, ids = (sorted({hit[key] for hit in hits}) for key in ("_index", "_id"))
        body = {
            "query": {"ids": {"values": ids}},
            "_source": [self._name],
            "size": min(len(ids) * len(indices), _MAX_RESULT_WINDOW),
        }
        found = lookup(",".join(indices), body)["hits"]["hits"]
        return {(hit["_index"], hit["_id"]): hit for hit in found}

    def paths(self, hit: Json) -> list[str]:
        """The paths to try in the store. No file is touched: they come from someone's documents."""
        return [
            path if is_address(path) else str(locate(path))
            for path in map(self._mapped, self._values(hit))
            if is_address(path) or Path(path).is_absolute()
        ]

    def _values(self, hit: Json) -> list[str]:
        if self._name == "_id":
            return [hit["_id"]] if "_id" in hit else []
        return [*_strings(hit.get("_source"), self._name), *_strings(hit.get("fields"), self._name)]

    def _mapped(self, value: str) -> str:
        slashed = value.replace("\\", "/")
        for prefix, folder in self._prefixes:
            if slashed.startswith(prefix):  # The empty prefix leaves absolute paths as they are.
                return str(folder / slashed.removeprefix(prefix))
        return value


def _strings(node: object, name: str) -> Iterator[str]:
    """The values at a dotted name. A dot may be a level of objects or part of one key."""
    if isinstance(node, list):
        for item in node:
            yield from _strings(item, name)
    elif isinstance(node, Mapping):
        for key, value in node.items():
            if f"{name}.".startswith(f"{key}."):
                yield from _strings(value, name[len(key) + 1 :])
    elif isinstance(node, str) and node and not name:
        yield node
