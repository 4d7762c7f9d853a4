"""Find which video a hit stands for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gtpsearch.indexer.sources import spellings
from gtpsearch.indexer.sources.locations import can_be_a_name
from gtpsearch.indexer.store.paths import other_spellings
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.integrations.elasticsearch.fields import values_at
from gtpsearch.integrations.elasticsearch.hits import Hit, Json
from gtpsearch.integrations.elasticsearch.outcomes import Plain
from gtpsearch.integrations.elasticsearch.path_map import PathMap, without_query

Lookup = Callable[[str, Json], Mapping[str, Json]]
"""Runs a search on these indices, with the caller's own credentials."""

_MAX_RESULT_WINDOW = 10_000
_MAX_VALUES = 8


@dataclass(frozen=True)
class Sought:
    """The `values` of a hit's field, and the `paths` that they may be in the store.

    `found` is the video, or else why there is none.
    """

    found: Video | Plain
    detail: Exception | str = ""
    values: Sequence[str] = ()
    paths: Sequence[str] = ()


class VideoField:
    """Its value is a path, an address, or an id from a manifest."""

    def __init__(self, name: str, path_map: PathMap) -> None:
        self._name, self._path_map = name, path_map

    def seek(self, hits: Sequence[Hit], store: Store, lookup: Lookup | None) -> list[Sought]:
        read = self._read(hits, lookup)
        at = store.videos_at(path for one in read for path in one.paths)
        unplaced = [one for one in read if at.keys().isdisjoint(one.paths)]
        ids = [value for one in unplaced for value in one.values]
        listed = store.videos_listed_as(ids) if ids else {}
        unknown = (one for one in unplaced if listed.keys().isdisjoint(one.values))
        at |= _spelt_otherwise(store, [path for one in unknown for path in one.paths])

        def sought(one: Sought) -> Sought:
            videos = (*map(at.get, one.paths), *map(listed.get, one.values))
            video = next(filter(None, videos), None)
            return Sought(video, "", one.values, one.paths) if video else one

        return list(map(sought, read))

    def _read(self, hits: Sequence[Hit], lookup: Lookup | None) -> list[Sought]:
        """As if no video were in the store."""
        values = [self._values(hit.json) for hit in hits]
        lacking = [hit for hit, some in zip(hits, values, strict=True) if hit.filtered and not some]
        fetched: dict[tuple[str, str], Json] = {}
        failure: Exception | str = "" if lookup else "Give `enrich` a client."
        try:
            if lookup and (keys := {key for hit in lacking if (key := _key(hit.json))}):
                fetched = self._look_up(keys, lookup)
        except Exception as error:  # noqa: BLE001 (the other hits can still have thumbnails)
            failure = error

        def read(hit: Hit, some: list[str]) -> Sought:
            if hit.filtered and not some:
                if (key := _key(hit.json)) is None or key not in fetched:
                    return Sought(Plain.FILTERED_OUT, failure)
                some = self._values(fetched[key])
            if not some:
                return Sought(Plain.NO_FIELD, f"Nothing is under {self._name!r}.")
            paths = [path for value in some for path in self._path_map.paths(value)]
            example = f"One is {without_query(some[0])[:200]!r}. `gtpsearch explain` tells more."
            return Sought(Plain.NOT_INDEXED, example, some, paths)

        return list(map(read, hits, values))

    def _look_up(self, keys: set[tuple[str, str]], lookup: Lookup) -> dict[tuple[str, str], Json]:
        """Fetch the field for hits that the request's filter stripped it from.

        This is a search of its own, so that the caller's request and response are never changed.
        """
        indices, ids = (sorted(set(some)) for some in zip(*keys, strict=True))
        body = {
            "query": {"ids": {"values": ids}},
            "_source": [self._name],
            "size": min(len(ids) * len(indices), _MAX_RESULT_WINDOW),
        }
        found = lookup(",".join(indices), body)["hits"]["hits"]
        return {(hit["_index"], hit["_id"]): hit for hit in found}

    def _values(self, hit: Json) -> list[str]:
        places = [hit] if self._name == "_id" else [hit.get("_source"), hit.get("fields")]
        values = dict.fromkeys(values_at(places, self._name))
        return list(filter(can_be_a_name, values))[:_MAX_VALUES]


def _spelt_otherwise(store: Store, paths: Sequence[str]) -> dict[str, Video]:
    others = other_spellings(store, paths, any_case=spellings.IGNORES_CASE)
    only = {path: found[0] for path, found in others.items() if len(found) == 1}
    videos = store.videos_at(only.values()) if only else {}
    return {path: videos[other] for path, other in only.items() if other in videos}


def _key(hit: Json) -> tuple[str, str] | None:
    return (hit["_index"], hit["_id"]) if {"_index", "_id"} <= hit.keys() else None
