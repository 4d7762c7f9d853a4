"""Work out the `gtp` key of each hit, within a time budget, and never raise."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from gtpsearch.gtp.errors import GtpSearchError, InputError, StoreError
from gtpsearch.indexer.store.reader import Video
from gtpsearch.integrations.elasticsearch.hits import Exchange, Hit, HitReader, Json
from gtpsearch.integrations.elasticsearch.links import Links
from gtpsearch.integrations.elasticsearch.outcomes import Plain, Tally, Unread, UnreadError
from gtpsearch.integrations.elasticsearch.video_field import Lookup, Sought, VideoField
from gtpsearch.integrations.http import metrics
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.thumbnails.picks import Picked, Wanted

MAX_HITS = 1000

_THREADS = 32

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    """`outcome` is the hit's key, or else why it has none."""

    hit: Hit
    sought: Sought
    outcome: Json | Plain
    detail: Exception | str = ""


@dataclass
class _Search:
    """Another thread fills in `sought` and `picks`, and may still be at it past the deadline."""

    hits: Sequence[Hit]
    deadline: float
    sought: Sequence[Sought]
    picks: dict[Wanted, "Future[Picked]"] = field(default_factory=dict)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class Enricher:
    """The work runs in other threads. Only the caller changes the hits, with what came in time."""

    def __init__(
        self,
        library: Library,
        video_field: VideoField,
        links: Links,
        *,
        budget_seconds: float,
        defer: bool = False,
        in_fields: bool = False,
        template_parameter: str | None = None,
    ) -> None:
        if not 0 < budget_seconds < math.inf:
            raise InputError(f"The time budget is {budget_seconds} s; it must be more than 0.")
        self._library, self._field, self._links = library, video_field, links
        self._budget_seconds, self._defer, self._in_fields = budget_seconds, defer, in_fields
        self._over_budget = Plain.OVER_BUDGET, f"That is {budget_seconds:g} s."
        self._reader = HitReader(template_parameter)
        self._threads = ThreadPoolExecutor(_THREADS, "gtpsearch")
        self.tally = Tally()

    def warm(self, *, models: bool) -> None:
        """The store may appear later, so a failure is only logged."""
        try:
            self._library.signer  # noqa: B018
            if models:
                self._library.picks.warm()
        except Exception as error:  # noqa: BLE001 (no fault of ours may stop someone's searches)
            expected = isinstance(error, GtpSearchError)
            _log.warning("No thumbnails for now: %s", error, exc_info=not expected)

    def enrich(self, exchange: Exchange, lookup: Lookup | None) -> bool:
        """Whether any hit gained a thumbnail."""
        with self._guarded():
            return self._apply(self.verdicts(exchange, lookup))
        return False

    def verdicts(self, exchange: Exchange, lookup: Lookup | None) -> list[Verdict]:
        search = self._search(exchange)
        wait([self._threads.submit(self._start, search, lookup)], search.seconds_left)
        wait(set(search.picks.values()), search.seconds_left)
        return self._verdicts(search)

    async def enrich_async(
        self, exchange: Exchange, lookup: Callable[[str, Json], Awaitable[Json]]
    ) -> bool:
        async def on_the_loop(index: str, body: Json) -> Json:
            return await asyncio.wait_for(lookup(index, body), self._budget_seconds)

        def from_a_thread(index: str, body: Json) -> Json:
            future = asyncio.run_coroutine_threadsafe(on_the_loop(index, body), loop)
            return future.result(self._budget_seconds)

        with self._guarded():
            loop, search = asyncio.get_running_loop(), self._search(exchange)
            with contextlib.suppress(TimeoutError):  # That, or a caller who leaves, cancels them.
                async with asyncio.timeout(search.seconds_left):
                    await loop.run_in_executor(self._threads, self._start, search, from_a_thread)
                    picks = map(asyncio.wrap_future, set(search.picks.values()))
                    await asyncio.gather(*picks, return_exceptions=True)
            return self._apply(self._verdicts(search))
        return False

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        self._library.close()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with metrics.ENRICHING.time():
                yield
        except UnreadError as error:
            self.tally.note(error.reason, error.detail)
        except Exception as error:  # noqa: BLE001 (no fault of ours may fail a search)
            self.tally.note(Unread.UNREADABLE, error)

    def _search(self, exchange: Exchange) -> _Search:
        deadline = time.monotonic() + self._budget_seconds
        # Listed here: past the budget, the caller owns the response again and may change it.
        hits = self._reader.hits(exchange)
        if len(hits) > MAX_HITS:
            raise UnreadError(Unread.TOO_LARGE, f"The limit is {MAX_HITS} hits.")
        return _Search(hits, deadline, [Sought(*self._over_budget)] * len(hits))

    def _start(self, search: _Search, lookup: Lookup | None) -> None:
        """It does not wait for the models, so that searches queue in one place only."""
        if not search.hits or search.seconds_left <= 0:
            return
        try:
            self._library.signer  # noqa: B018 (the caller must not wait for it)
            search.sought = self._field.seek(search.hits, self._library.store, lookup)
            wanted = [
                Wanted(sought.found, hit.sentence)
                for hit, sought in zip(search.hits, search.sought, strict=True)
                if isinstance(sought.found, Video)
            ]
            if wanted and not self._defer:
                search.picks = self._library.picks.submit(wanted, search.deadline)
        except Exception as error:  # noqa: BLE001 (it is told with each hit)
            search.sought = [Sought(*self._failure(error))] * len(search.hits)

    def _verdicts(self, search: _Search) -> list[Verdict]:
        return [
            Verdict(hit, sought, *self._outcome(hit, sought, search))
            for hit, sought in zip(search.hits, search.sought, strict=True)
        ]

    def _outcome(
        self, hit: Hit, sought: Sought, search: _Search
    ) -> tuple[Json | Plain, Exception | str]:
        if isinstance(sought.found, Plain):
            return sought.found, sought.detail
        wanted, signer = Wanted(sought.found, hit.sentence), self._library.signer
        if self._defer:
            return self._links.deferred(signer, wanted), ""
        future = search.picks.get(wanted)
        if future is None or not future.done() or future.cancelled():
            return self._over_budget
        if isinstance(error := future.exception(), Exception):
            return self._failure(error)
        if (result := future.result().get(wanted)) is None:
            return Plain.NOT_INDEXED, "It has just been pruned."
        return self._links.picked(signer, result, hit.sentence), ""

    def _failure(self, error: Exception) -> tuple[Plain, Exception | str]:
        if isinstance(error, TimeoutError):
            return self._over_budget
        return Plain.NO_STORE if isinstance(error, StoreError) else Plain.FAULT, error

    def _apply(self, verdicts: Sequence[Verdict]) -> bool:
        plain: dict[Plain, list[Verdict]] = {}
        for verdict in verdicts:
            if isinstance(verdict.outcome, Plain):
                plain.setdefault(verdict.outcome, []).append(verdict)
                continue
            verdict.hit.json["gtp"] = verdict.outcome
            if self._in_fields:  # Every value there is a list, and typed clients rely on it.
                verdict.hit.json.setdefault("fields", {})["gtp"] = [verdict.outcome]
            self.tally.note_thumbnail(verdict.hit.sentence)
        for reason, some in plain.items():
            self.tally.note(reason, some[0].detail, len(some))
        self.tally.note_read()
        return len(verdicts) > sum(map(len, plain.values()))
