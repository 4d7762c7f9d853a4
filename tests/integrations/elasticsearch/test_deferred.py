"""Hits and their URLs, with made-up models: deferred, for a CDN, and in `fields`."""

import asyncio
import shutil
import threading
import time

import httpx
import pytest
from prometheus_client import generate_latest

from gtpsearch.gtp import ModelError
from gtpsearch.indexer import index, prune
from gtpsearch.integrations.elasticsearch import Hook, outcomes
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.server import thumbnail_app
from gtpsearch.integrations.http.thumbnails import picks
from gtpsearch.query import Searcher
from gtpsearch.query.picker import Picker
from tests.helpers import clock_video, ticks, wait_for
from tests.integrations.elasticsearch.responses import counts, hits_of, response_for

pytestmark = pytest.mark.usefixtures("made_up_backbone")


@pytest.fixture
def videos(tmp_path, computed):
    paths = [clock_video(tmp_path / f"{n}.mp4", ticks(14), shade=60 * n) for n in range(3)]
    index(paths)
    return paths


@pytest.fixture
def batches(monkeypatch):
    """The number of videos in each run of the head. Clear `go` to hold it up."""
    sizes, run = type("Sizes", (list,), {"go": threading.Event()})(), Picker._run
    sizes.go.set()
    monkeypatch.setattr(
        Picker,
        "_run",
        lambda p, batch: sizes.append(len(batch)) or (sizes.go.wait(60) and run(p, batch)),
    )
    return sizes


def keys(videos, sentence="a dog", **options):
    with Hook("_id", **{"budget_seconds": 60, **options}) as hook:
        response = hook.enrich(response_for(*videos), sentence=sentence)
    return [hit["gtp"] for hit in hits_of(response)]


def client_of(library):
    return httpx.AsyncClient(transport=httpx.ASGITransport(thumbnail_app(library)))


def get(url, library=None, **options):
    return asyncio.run(client_of(library or Library(None)).get(url, **options))


@pytest.mark.slow
@pytest.mark.parametrize("sentence", ["a dog", None, "犬 & /?#%~ <b>", "犬" * 2000])
def test_a_deferred_url_gives_what_the_search_would_have(videos, sentence, monkeypatch):
    (now,) = keys(videos[:1], sentence and sentence[:341])
    with monkeypatch.context() as patch:
        patch.setattr(Searcher, "__init__", None)
        (later,) = keys(videos[:1], sentence, defer=True)
    assert list(later) == ["url", "poster", "details"]
    assert len(later["url"]) < 2000
    for key in ("url", "poster"):
        assert get(later[key]).raise_for_status().content == get(now.pop(key)).content
    assert get(later["details"]).json() == now


@pytest.mark.slow
def test_it_works_on_another_node_and_hides_the_sentence(videos, tmp_path, monkeypatch):
    monkeypatch.setenv("GTPSEARCH_URL_KEY", "a key that all of the nodes have been given")
    copy = shutil.copytree(tmp_path / "default-store", tmp_path / "copy")
    (short,), (longer,) = (keys(videos[:1], text, defer=True) for text in ("cat", "a secret plan"))
    assert get(longer["url"], Library(copy)).status_code == 200
    assert "secret" not in longer["url"]
    assert len(short["url"]) == len(longer["url"])
    monkeypatch.setenv("GTPSEARCH_URL_KEY", "another key, and one that is long enough")
    assert keys(videos[:1], "cat", defer=True)[0]["url"][:90] != short["url"][:90]


@pytest.mark.parametrize("cdn", [False, True])
def test_neither_the_video_nor_the_sentence_can_be_swapped(videos, cdn, batches):
    mine, other = (
        keys(videos[n:], text, defer=True, cdn=cdn)[0]["url"] for n, text in enumerate("ab")
    )
    (video, rest), (other_video, other_rest) = mine.split("~"), other.split("~")
    sealed, other_sealed = rest.partition(".")[0], other_rest.partition(".")[0]
    for url in (mine.replace(video[-20:], other_video[-20:]), mine.replace(sealed, other_sealed)):
        refusal = get(url)
        assert (refusal.status_code, refusal.headers["cache-control"]) == (403, "no-store")
    assert not batches


@pytest.mark.slow
def test_browsers_requests_are_batched_and_remembered(videos, batches):
    library = Library(None)
    library.picks.warm()
    first, *others = (key for text in ("a dog", "a cat") for key in keys(videos, text, defer=True))
    batches.clear()
    batches.go.clear()

    async def main():
        client = client_of(library)
        asked = [asyncio.create_task(client.get(first["poster"]))]
        await asyncio.to_thread(wait_for, lambda: batches)
        asked += [asyncio.create_task(client.get(url)) for key in others for url in key.values()]
        await asyncio.to_thread(wait_for, lambda: library.picks._admission.waiting == 5)
        batches.go.set()
        return [*await asyncio.gather(*asked), await client.get(first["url"])]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gtpsearch.integrations.http.thumbnails.admission._BATCH_SECONDS", 1000)
        patch.setattr(picks, "_BROWSER_SECONDS", 10_000)
        assert {response.status_code for response in asyncio.run(main())} == {200}
    assert batches == [1, 5]


@pytest.mark.slow
def test_a_busy_server_says_so_and_does_not_remember_it(videos, monkeypatch):
    library, (key,) = Library(None), keys(videos[:1], defer=True)
    with monkeypatch.context() as patch:
        patch.setattr(picks, "_BROWSER_SECONDS", 0)
        busy = get(key["url"], library)
    assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
    assert get(key["url"], library).status_code == 200


@pytest.mark.slow
def test_models_that_fail_to_load_show_in_the_health(videos, monkeypatch):
    def fail(*_, **__):
        raise ModelError("no weights in /private/folder")

    library, (key,) = Library(None), keys(videos[:1], defer=True)
    monkeypatch.setattr(picks, "_SECONDS_BETWEEN_LOADS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Searcher, "submit", fail)
        refusal = get(key["url"], library)
    assert refusal.status_code == 503
    assert "private" not in refusal.text
    assert get("http://test/_gtp/health", library).json()["models"] == "down"
    assert get(key["url"], library).status_code == 200
    assert get("http://test/_gtp/health", library).json()["status"] == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("defer", [False, True])
def test_urls_for_a_cdn_stay_the_same_and_last(videos, defer, monkeypatch):
    (key,), now = keys(videos[:1], cdn=True, defer=defer), time.time()
    (expiring,) = keys(videos[:1], defer=defer)
    assert get(expiring["url"]).headers["cache-control"].startswith("private")
    assert get(expiring["url"].replace("expires=", "x=")).status_code == 403
    monkeypatch.setattr(time, "time", lambda: now + 10**8)
    assert get(expiring["url"]).status_code == 410
    assert keys(videos[:1], cdn=True, defer=defer) == [key]
    assert "?" not in key["url"]
    headers = get(key["url"]).raise_for_status().headers
    assert headers["cache-control"] == "public, max-age=86400"
    again = get(key["url"], headers={"if-none-match": headers["etag"]})
    assert (again.status_code, again.headers["cache-control"]) == (304, headers["cache-control"])
    prune(videos[0])
    assert get(key["url"]).status_code == 404


def test_a_rough_videos_thumbnail_is_not_kept(tmp_path, computed):
    index(video := clock_video(tmp_path / "a.mp4", ticks(14)), quick=True)
    library, (key,) = Library(None), keys([video], defer=True, cdn=True)
    rough = get(key["details"], library)
    assert (rough.json()["rough"], rough.headers["cache-control"]) == (True, "public, no-cache")
    index(video)
    assert "rough" not in get(key["details"], library).json()


@pytest.mark.slow
def test_the_key_joins_other_fields_only_when_asked(videos):
    for in_fields in (False, True):
        hit = {"_id": str(videos[0]), "fields": {"rank": [1]}}
        with Hook("_id", budget_seconds=60, in_fields=in_fields) as hook:
            hook.enrich({"hits": {"hits": [hit]}})
        assert hit["fields"] == {"rank": [1], **({"gtp": [hit["gtp"]]} if in_fields else {})}


@pytest.mark.slow
def test_the_first_hits_of_a_long_page_keep_what_came_in_time(videos, monkeypatch, batches):
    monkeypatch.setattr(picks, "_HITS_PER_JOB", 2)
    monkeypatch.setattr("gtpsearch.integrations.http.thumbnails.admission._MOST_JOBS", 1)
    with Hook("_id", budget_seconds=2) as hook:
        batches.clear()
        monkeypatch.setattr(batches, "append", lambda size: size == 1 and batches.go.clear())
        response = hook.enrich(response_for(*videos), sentence="a dog")
        batches.go.set()
        hook._enricher._library.searcher.submit([]).result()
    assert ["gtp" in hit for hit in hits_of(response)] == [True, True, False]


@pytest.mark.slow
def test_plain_hits_are_counted_and_logged_but_not_every_time(videos, caplog, monkeypatch):
    before = counts(generate_latest().decode())
    with Hook("file.path", defer=True, budget_seconds=60) as hook:

        def search():
            response = response_for(videos[0], "/a\nb.mp4?signature=secret", "/c.mp4")
            hook.enrich({"hits": {"hits": [*hits_of(response), {"_id": "1"}]}}, {"size": 4})

        search()
        search()
        assert len(caplog.messages) == 2
        later = time.monotonic() + outcomes._SECONDS_BETWEEN_WARNINGS
        monkeypatch.setattr(outcomes, "time", type("Clock", (), {"monotonic": lambda: later}))
        search()
    assert "2 hits: the video is not in the store. One is '/a\\nb.mp4'." in caplog.messages[0]
    assert "for 4 hits: the video is not" in caplog.messages[2]
    assert counts(generate_latest().decode()) - before == {
        "hits typical": 3,
        "hits not_indexed": 6,
        "hits filtered_out": 3,
        "searches read": 3,
    }
