"""Compare the files under some paths with what a store knows of them."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.errors import InputError, NoStoreError
from gtpsearch.indexer.locations import Location, StrPath, as_os_errors, is_under
from gtpsearch.indexer.report import Skipped
from gtpsearch.indexer.sources import Absent, SourceFile, absent_files
from gtpsearch.indexer.store import Store


@dataclass(frozen=True)
class Changes:
    """`failed` files are as they were when they failed."""

    changed: list[SourceFile]
    unchanged: int
    failed: list[Skipped]
    unseen: list[SourceFile]


def reachable(roots: Sequence[Location], store: StrPath | None) -> list[Location]:
    """A path that is not there is a mistake, unless the store has videos from it."""
    absent = {root for root in roots if not _exists(root)}
    if unknown := set(absent):
        with contextlib.suppress(NoStoreError), Store(store) as opened:
            for source in opened.source_files():
                unknown.difference_update((source.path, *source.path.parents))
    if unknown:
        raise InputError(f"{min(map(str, unknown))} does not exist.")
    return [root for root in roots if root not in absent]


def _exists(root: Location) -> bool:
    if isinstance(root, Path):
        return os.path.exists(root)
    try:
        with as_os_errors():
            return bool(root.fs.info(root.path))
    except FileNotFoundError:
        return False
    except OSError as error:
        raise InputError(f"Cannot reach {root}: {error.strerror}.") from error


def compare(store: Store, found: Sequence[SourceFile], retry_failed: bool) -> Changes:
    known, failures = store.source_files(), store.failures()
    changed, failed = [], []
    for source in found:
        failure = failures.get(source.path)
        if known.pop(source, None) is not None:
            continue
        if failure and failure.holds_for(source) and not retry_failed:
            failed.append(Skipped(source.path, failure.reason))
        else:
            changed.append(source)
    return Changes(changed, len(found) - len(changed) - len(failed), failed, list(known))


def absent_under(store: Store, roots: Sequence[Location], changes: Changes) -> Absent:
    """After the intake, which forgets the old paths of files that moved."""
    wanted = set(roots)
    places = {source.root for source in changes.unseen if is_under(source.path, wanted)}
    known = store.source_files() if places else ()
    absent = absent_files(source for source in known if source.root in places)
    return Absent(
        *([p for p in some if is_under(p, wanted)] for some in (absent.missing, absent.offline))
    )
