"""Keep the index quick and small: train the quantiser, join small segments, drop dead codes.

It works from the codes alone, and only adds files. Each takes the place of older ones as it
appears, so searches go on meanwhile, and work that is cut short is not lost.
"""

import logging
import math
from collections.abc import Sequence

import numpy as np

from gtpsearch.indexer.vectors.faiss.gpu import FlatIndex
from gtpsearch.indexer.vectors.faiss.parts import Part
from gtpsearch.indexer.vectors.faiss.quantiser import (
    MAX_CLUSTERS,
    SAMPLES_PER_CLUSTER,
    Pause,
    Quantiser,
)
from gtpsearch.indexer.vectors.faiss.segment import Coded, new_name, serialised
from gtpsearch.indexer.vectors.faiss.shelf import Shelf

CLUSTERED_FROM = 500_000
"""Fewer codes are scanned whole in a few milliseconds."""
FULL_CODES = 500_000
"""A segment grows to this size, or with many clusters, to `_MOST_PER_CLUSTER` for each."""

# Each list is padded by 16 codes on average, so a segment with short lists is left as one.
_LEAST_PER_CLUSTER, _MOST_PER_CLUSTER = 128, 512
_MOST_DEAD_SHARE = 0.08

_log = logging.getLogger(__name__)


def is_due(parts: Sequence[Part], quantiser: Quantiser | None) -> bool:
    return _is_outgrown(parts, quantiser) or bool(_groups(parts, quantiser))


def tidy(
    shelf: Shelf, parts: Sequence[Part], quantiser: Quantiser | None, flat: FlatIndex, pause: Pause
) -> None:
    if _is_outgrown(parts, quantiser):
        _log.info("Clustering the vector index for %s clips. Searches go on.", f"{_size(parts):,}")
        quantiser = _trained(parts, flat, pause)
        shelf.put(quantiser.name, [quantiser.centres.data])
    for group in _groups(parts, quantiser):
        if not shelf.is_saved:  # It would only move the index into memory.
            return
        pause()
        own = _suited(quantiser, _size(group))
        coded = Coded.joined([_filed(part, own, flat, pause) for part in group])
        generation = 1 + max(part.segment.generation for part in group)
        shelf.put(new_name(generation, own), serialised(coded, own))


def _is_outgrown(parts: Sequence[Part], quantiser: Quantiser | None) -> bool:
    """Once most of the footage has come since it was trained."""
    if (size := _size(parts)) < CLUSTERED_FROM:
        return False
    seen_us = -1 if quantiser is None else quantiser.seen_us
    newer = [Part(p.segment, p.kept & (p.segment.videos["saved_us"] > seen_us)) for p in parts]
    return 2 * _size(newer) > size


def _trained(parts: Sequence[Part], flat: FlatIndex, pause: Pause) -> Quantiser:
    count = min(MAX_CLUSTERS, round(math.sqrt(_size(parts))))
    share = SAMPLES_PER_CLUSTER * count / _size(parts)
    random = np.random.default_rng(0)
    everything = (part.segment.unpacked(part.kept).codes for part in parts)
    sample = np.concatenate([codes[random.random(len(codes)) < share] for codes in everything])
    seen_us = max(int(part.segment.videos["saved_us"][part.kept].max()) for part in parts)
    return Quantiser.train(sample, count, seen_us, flat, pause)


def _groups(parts: Sequence[Part], quantiser: Quantiser | None) -> list[list[Part]]:
    """Each is to become one segment. Only those of like size are joined, so few are rewritten."""
    full = max(FULL_CODES, 0 if quantiser is None else _MOST_PER_CLUSTER * len(quantiser.centres))
    groups: list[list[Part]] = []
    for part in sorted(parts, key=lambda part: part.size):
        if groups and part.size <= min(2 * _size(groups[-1]), full - _size(groups[-1])):
            groups[-1].append(part)
        else:
            groups.append([part])
    return [group for group in groups if len(group) > 1 or _is_worn(group[0], quantiser)]


def _is_worn(part: Part, quantiser: Quantiser | None) -> bool:
    held, wanted = part.segment.quantiser, _suited(quantiser, part.size)
    is_thin = part.size < (1 - _MOST_DEAD_SHARE) * len(part.segment.clusters)
    return is_thin or not _is_same(held, wanted)


def _suited(quantiser: Quantiser | None, size: int) -> Quantiser | None:
    return quantiser if quantiser and size >= _LEAST_PER_CLUSTER * len(quantiser.centres) else None


def _filed(part: Part, quantiser: Quantiser | None, flat: FlatIndex, pause: Pause) -> Coded:
    coded = part.segment.unpacked(part.kept)
    if not _is_same(part.segment.quantiser, quantiser):
        coded.clusters[:] = quantiser.clusters_of(coded.codes, flat, pause) if quantiser else 0
    return coded


def _is_same(one: Quantiser | None, other: Quantiser | None) -> bool:
    return (one and one.checksum) == (other and other.checksum)


def _size(parts: Sequence[Part]) -> int:
    return sum(part.size for part in parts)
