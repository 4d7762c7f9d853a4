"""Look at many files that were named one by one. Each may take a slow request."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from gtpsearch.indexer.sources.files import Absent, SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.sources.web.address import WebAddress

_REQUESTS_AT_ONCE = 32
_MOST_SILENCES = 2 * _REQUESTS_AT_ONCE  # In a row. Then the origin's other files are not tried.


@dataclass(frozen=True)
class Survey:
    found: list[SourceFile] = field(default_factory=list)
    faults: dict[Location, OSError] = field(default_factory=dict)


def survey(paths: Iterable[Location], silences: Counter[str] | None = None) -> Survey:
    """Surveys that share `silences` give up on a server together."""
    if not (wanted := list(dict.fromkeys(paths))):
        return Survey()
    from gtpsearch.indexer.sources.web.client import NoAnswerError

    silences = Counter() if silences is None else silences

    def look(path: Location) -> SourceFile | OSError:
        root = path.origin if isinstance(path, WebAddress) else str(path.parent)
        if silences[root] >= _MOST_SILENCES:
            return OSError(
                None, f"not tried, as the server left {_MOST_SILENCES} others unanswered"
            )
        try:
            outcome: SourceFile | OSError = SourceFile.at(path, root)
        except OSError as error:
            outcome = type(error)(error.errno, error.strerror)  # Without the frames that it holds.
        silences[root] = silences[root] + 1 if isinstance(outcome, NoAnswerError) else 0
        return outcome

    pool, result = ThreadPoolExecutor(_REQUESTS_AT_ONCE), Survey()
    try:
        remote = pool.map(look, [path for path in wanted if not isinstance(path, Path)])
        for path in wanted:
            outcome = look(path) if isinstance(path, Path) else next(remote)
            if isinstance(outcome, SourceFile):
                result.found.append(outcome)
            else:
                result.faults[path] = outcome
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return result


def absent_from_the_web(sources: Iterable[SourceFile]) -> Absent:
    """Those that their servers say are not there. Another file that is there vouches for one."""
    seen = survey(source.path for source in sources if source.is_on_the_web and source.can_be_asked)
    vouched, absent = {source.root for source in seen.found}, Absent([], [])
    for path, fault in seen.faults.items():
        if isinstance(fault, FileNotFoundError) and isinstance(path, WebAddress):
            (absent.missing if path.origin in vouched else absent.offline).append(path)
    return absent
