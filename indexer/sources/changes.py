"""Compare the files under some paths with what a store knows of them."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.files import Absent, Failure, SourceFile, absent_files
from gtpsearch.indexer.sources.locations import Location, as_os_errors, is_under
from gtpsearch.indexer.sources.web.address import WebAddress


@dataclass(frozen=True)
class Changes:
    """`failed` files are as they were when they failed.

    A changed file can be a copy or a move of another only if it has one of the `shared_sizes`.
    """

    changed: list[SourceFile]
    unchanged: list[Location]
    failed: dict[Location, str]
    unseen: list[SourceFile]
    shared_sizes: set[int]


def reachable(
    roots: Sequence[Location], known: Callable[[], Iterable[SourceFile]]
) -> list[Location]:
    """A path that is not there is a mistake, unless the store has videos from it."""
    absent = {root for root in roots if not exists(root)}
    if unknown := set(absent):
        for source in known():
            unknown.difference_update((source.path, *source.path.parents))
    if unknown:
        raise InputError(f"{min(map(str, unknown))} does not exist.")
    return [root for root in roots if root not in absent]


def exists(root: Location) -> bool:
    """A web address is taken on trust, so that a bad one is only a file to skip."""
    if isinstance(root, WebAddress):
        return True
    if isinstance(root, Path):
        return os.path.exists(root)
    try:
        with as_os_errors():
            return bool(root.fs.info(root.path))
    except FileNotFoundError:
        return False
    except OSError as error:
        raise InputError(f"Cannot reach {root}: {error.strerror}.") from error


def compare(
    found: Sequence[SourceFile], known: Collection[SourceFile], failures: Mapping[Location, Failure]
) -> Changes:
    changed, unchanged, failed = [], [], {}
    for source in found:
        if source in known:
            unchanged.append(source.path)
        elif (failure := failures.get(source.path)) and failure.holds_for(source):
            failed[source.path] = failure.reason
        else:
            changed.append(source)
    sizes = Counter(source.size_bytes for source in (*known, *changed))
    shared = {source.size_bytes for source in changed if sizes[source.size_bytes] > 1} - {0}
    return Changes(changed, unchanged, failed, list(set(known).difference(found)), shared)


def absent_under(
    roots: Sequence[Location], changes: Changes, known: Iterable[SourceFile]
) -> Absent:
    """`known` is from after the intake, which forgets the old paths of files that moved."""
    wanted = set(roots)
    places = {source.root for source in changes.unseen if is_under(source.path, wanted)}
    absent = absent_files(source for source in known if source.root in places)
    return Absent(
        *([p for p in some if is_under(p, wanted)] for some in (absent.missing, absent.offline))
    )
