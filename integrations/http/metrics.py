"""What we count, for Prometheus. A host program's own metrics page shows the hook's counts too."""

import time

from prometheus_client import Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

METRICS_PATH = "/_gtp/metrics"

HITS = Counter(
    "gtpsearch_hits", "Hits, by whether they got a thumbnail, or else why not.", ["outcome"]
)
SEARCHES = Counter(
    "gtpsearch_searches", "Searches, by whether their hits were read, or else why not.", ["outcome"]
)
ENRICHING = Histogram("gtpsearch_enrich_seconds", "The time that thumbnails add to a search.")
BATCHES = Histogram(
    "gtpsearch_batch_thumbnails",
    "Thumbnails picked in one batch.",
    buckets=[2**power for power in range(9)],
)
WAITING = Gauge("gtpsearch_waiting_jobs", "Searches and URLs that wait for the models.")
REQUESTS = Histogram(
    "gtpsearch_request_seconds", "HTTP requests, until the answer starts.", ["route", "status"]
)


class Measured:
    """The label is the route's pattern, never the path, which holds people's own text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def measuring(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path_format", "other")
                REQUESTS.labels(route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, measuring)
