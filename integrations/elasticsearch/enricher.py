"""Work out the `gtp` key of each hit, within a time budget, and never raise."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass

from gtpsearch.gtp.errors import GtpSearchError, InputError
from gtpsearch.gtp.runtimes.devices import resolve_device
from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.integrations.elasticsearch.hits import Exchange, Hit, HitReader, Json
from gtpsearch.integrations.elasticsearch.video_field import Lookup, VideoField
from gtpsearch.integrations.http.signing import UrlSigner, public_base
from gtpsearch.query.render.thumbnails import Thumbnail
from gtpsearch.query.request import SearchRequest
from gtpsearch.query.result import Result
from gtpsearch.query.searcher import Searcher

MAX_HITS = 1000

_THREADS = 32
_HITS_PER_BATCH = 32  # The deadline is checked between batches.
_SECONDS_BETWEEN_LOADS = 5

_log = logging.getLogger(__name__)

_Additions = list[tuple[Json, Json]]
_Wanted = tuple[Video, str | None]


@dataclass(frozen=True)
class _Loaded:
    store: Store
    searcher: Searcher
    signer: UrlSigner


class Enricher:
    """The work runs in other threads. Only the caller changes the hits, and only when in time."""

    def __init__(
        self,
        *,
        video_field: str,
        store: StrPath | None,
        path_map: Mapping[str, StrPath],
        public_url: str,
        url_seconds: int,
        budget_seconds: float,
        device: object,
    ) -> None:
        for name, seconds in (("time budget", budget_seconds), ("URL's life", url_seconds)):
            if not 0 < seconds < math.inf:
                raise InputError(f"The {name} is {seconds} s; it must be more than 0.")
        self._field = VideoField(video_field, path_map)
        self._folder, self._device = store, resolve_device(device)
        self._public_url, self._url_seconds = public_base(public_url), url_seconds
        self._budget_seconds = budget_seconds
        self._reader = HitReader()
        self._threads = ThreadPoolExecutor(_THREADS, "gtpsearch")
        self._turn = threading.Lock()
        self._usual_seconds = 0.0
        self._load_lock = threading.Lock()
        self._loaded: _Loaded | None = None
        self._next_load = 0.0
        with self._plain_hits_on_fault():
            self._load()

    def enrich(self, exchange: Exchange, lookup: Lookup | None) -> bool:
        """Whether any hit gained a thumbnail."""
        with self._plain_hits_on_fault():
            return _apply(self._submit(exchange, lookup).result(self._budget_seconds))
        return False

    async def enrich_async(
        self, exchange: Exchange, lookup: Callable[[str, Json], Awaitable[Json]]
    ) -> bool:
        async def on_the_loop(index: str, body: Json) -> Json:
            return await asyncio.wait_for(lookup(index, body), self._budget_seconds)

        def from_a_thread(index: str, body: Json) -> Json:
            future = asyncio.run_coroutine_threadsafe(on_the_loop(index, body), loop)
            return future.result(self._budget_seconds)

        with self._plain_hits_on_fault():
            loop = asyncio.get_running_loop()
            future = asyncio.wrap_future(self._submit(exchange, from_a_thread))
            return _apply(await asyncio.wait_for(future, self._budget_seconds))
        return False

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        if self._loaded:
            self._loaded.searcher.close()

    @contextmanager
    def _plain_hits_on_fault(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            _log.warning("No thumbnails: they would take over %g s.", self._budget_seconds)
        except Exception as error:  # noqa: BLE001 (no fault of ours may fail a search)
            expected = isinstance(error, GtpSearchError)
            _log.warning(
                "No thumbnails: %s", error if expected else repr(error), exc_info=not expected
            )

    def _submit(self, exchange: Exchange, lookup: Lookup | None) -> Future[_Additions]:
        deadline = time.monotonic() + self._budget_seconds
        # Listed here: past the budget, the caller owns the response again and may change it.
        hits = self._reader.hits(exchange)
        if len(hits) > MAX_HITS:
            raise InputError(f"The response has {len(hits)} hits; the limit is {MAX_HITS}.")
        return self._threads.submit(self._additions, hits, lookup, deadline)

    def _additions(self, hits: Sequence[Hit], lookup: Lookup | None, deadline: float) -> _Additions:
        _check(deadline)
        if not hits:
            return []
        loaded = self._loaded or self._load()
        paths = self._field.paths_of(hits, lookup)
        videos = loaded.store.videos_at([path for some in paths for path in some])
        known = [
            (hit.json, (video, (hit.sentence or "").strip()[:MAX_SENTENCE_CHARACTERS] or None))
            for hit, some in zip(hits, paths, strict=True)
            if (video := next((videos[path] for path in some if path in videos), None))
        ]
        wanted = list(dict.fromkeys(pair for _, pair in known))
        results = self._search(loaded.searcher, wanted, deadline) if wanted else {}
        return [
            (hit, self._gtp(loaded.signer, result, text))
            for hit, (video, text) in known
            if (result := results.get((video.id, text)))
        ]

    def _search(
        self, searcher: Searcher, wanted: list[_Wanted], deadline: float
    ) -> dict[tuple[str, str | None], Result]:
        """By video id and sentence."""
        # Under load, work that starts too late would miss its own deadline and the next one's.
        wait_seconds = deadline - time.monotonic() - 1.5 * self._usual_seconds
        if not self._turn.acquire(timeout=max(0, wait_seconds)):
            raise TimeoutError
        try:
            started, found = time.monotonic(), dict[tuple[str, str | None], Result]()
            for first in range(0, len(wanted), _HITS_PER_BATCH):
                _check(deadline)
                requests = _requests(wanted[first : first + _HITS_PER_BATCH])
                for request, results in zip(
                    requests, searcher.submit(requests).result(), strict=True
                ):
                    found |= {(result.id, request.query): result for result in results}
            self._usual_seconds += (time.monotonic() - started - self._usual_seconds) / 4
            return found
        finally:
            self._turn.release()

    def _gtp(self, signer: UrlSigner, result: Result, text: str | None) -> Json:
        target = signer.signed_target(Thumbnail.of(result).name, self._url_seconds)
        clips, spans = ([*map(asdict, ranges)] for ranges in (result.clips, result.spans))
        judged = {"score": result.score, "sure": result.sure} if text else {}
        judged |= {"rough": True} if result.rough else {}
        return {"clips": clips, "spans": spans, "url": self._public_url + target, **judged}

    def _load(self) -> _Loaded:
        """The store may appear later, so a failure is tried again now and then."""
        with self._load_lock, ExitStack() as on_error:
            if self._loaded is None:
                if time.monotonic() < self._next_load:
                    raise GtpSearchError("The store or the model could not be loaded just before.")
                self._next_load = time.monotonic() + _SECONDS_BETWEEN_LOADS
                store = on_error.enter_context(Store(self._folder))
                searcher = Searcher(store, device=self._device)
                any_video = list(store.videos(store.numbers()[:1]).values())
                searcher.submit([SearchRequest("a first sentence", videos=any_video)]).result()
                self._loaded = _Loaded(store, searcher, UrlSigner(store))
                on_error.pop_all()
            return self._loaded


def _requests(wanted: Sequence[_Wanted]) -> list[SearchRequest]:
    by_text: dict[str | None, list[Video]] = {}
    for video, text in wanted:
        by_text.setdefault(text, []).append(video)
    return [SearchRequest(text, videos=some, typical=not text) for text, some in by_text.items()]


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise TimeoutError


def _apply(additions: _Additions) -> bool:
    for hit, gtp in additions:
        hit["gtp"] = gtp
    return bool(additions)
