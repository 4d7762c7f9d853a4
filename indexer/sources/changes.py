"""Compare the files under some paths with what a store knows of them."""

import os
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.files import Failure, SourceFile
from gtpsearch.indexer.sources.locations import Location, as_os_errors
from gtpsearch.indexer.sources.web.address import WebAddress


@dataclass
class Changes:
    """`failed` files are as they were when they failed."""

    changed: list[SourceFile] = field(default_factory=list)
    unchanged: int = 0
    failed: dict[Location, str] = field(default_factory=dict)

    def add(
        self,
        found: Iterable[SourceFile],
        known: Container[SourceFile],
        failures: Mapping[Location, Failure],
    ) -> None:
        for source in found:
            if source in known:
                self.unchanged += 1
            elif (failure := failures.get(source.path)) and failure.holds_for(source):
                self.failed[source.path] = failure.reason
            else:
                self.changed.append(source)

    def shared_sizes(self, known: Iterable[int]) -> set[int]:
        """A changed file can be a copy or a move of another only if it has one of these."""
        sizes = Counter(source.size_bytes for source in self.changed if source.size_bytes)
        if sizes:
            sizes.update(size for size in known if size in sizes)
        return {size for size, count in sizes.items() if count > 1}


def reachable(roots: Sequence[Location], is_known: Callable[[Location], bool]) -> list[Location]:
    """A path that is not there is a mistake, unless the store has videos from it."""
    absent = {root for root in roots if not exists(root)}
    for root in sorted(absent, key=str):
        if not is_known(root):
            raise InputError(f"{root} does not exist.")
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
