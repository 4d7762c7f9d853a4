import httpx
import pytest

from gtpsearch.integrations.elasticsearch import Hook
from scripts.servers import listening
from tests.integrations.elasticsearch.mocks import elastic_front, http_server

# Generous, so that a busy machine does not turn into plain hits.
BUDGET_SECONDS = 60

DOCUMENTS = {
    "reel": (
        "a tabby cat, a cartoon rabbit, a rocket launch pad and coffee",
        "s3://media/reel.mp4",
    ),
    "bikes": ("bicycles, and a cat", "s3://media/bikes.mp4"),
    "a/b c": ("an astronaut before a rocket", "s3://media/photos/astronaut.mp4"),
    "unknown": ("a cat on a rocket", "s3://media/never-indexed.mp4"),
    "none": ("an article about a cat", None),
}
KNOWN = {"reel", "bikes", "a/b c"}


@pytest.fixture(scope="session")
def library(server):
    """The server, with someone's own index `media` on it."""
    fields = {"kind": {"type": "keyword"}, "rank": {"type": "integer"}}
    httpx.put(f"{server}/media", json={"mappings": {"properties": fields}}, timeout=60)
    for rank, (name, (title, path)) in enumerate(DOCUMENTS.items()):
        document = {"title": title, "rank": rank, "kind": "ab"[rank % 2], "file": {"path": path}}
        url = f"{server}/media/_doc/{name.replace('/', '%2F')}?refresh"
        httpx.put(url, json=document, timeout=60).raise_for_status()
    return server


@pytest.fixture(scope="session")
def front(library):
    with http_server(elastic_front(library)) as url:
        yield url


@pytest.fixture(scope="session")
def start_proxy(sample_store, corpus, tmp_path_factory):
    def start(upstream, *more, store=sample_store):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GTPSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
            with listening(
                *("proxy", "--upstream", upstream, "--video-field", "file.path", "--store", store),
                *("--path-map", f"s3://media={corpus}", "--budget-seconds", BUDGET_SECONDS, *more),
            ) as (url, log):
                patch.undo()
                with httpx.Client(base_url=url, timeout=120) as client:
                    yield client
                assert "Exception in ASGI application" not in log.read_text()

    return start


@pytest.fixture(scope="session")
def hook(sample_store, corpus):
    options = {"path_map": {"s3://media": corpus}, "template_parameter": "search.text"}
    with Hook("file.path", store=sample_store, budget_seconds=BUDGET_SECONDS, **options) as hook:
        yield hook
