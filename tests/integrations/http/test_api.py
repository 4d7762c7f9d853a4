"""The HTTP API in this process. Made-up sentences stand in for the backbone."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from starlette.testclient import TestClient

from gtpsearch.gtp.batching import Batcher
from gtpsearch.gtp.training.labels.files import read_labels
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.integrations.http.access import Token
from gtpsearch.integrations.http.app import search_app
from gtpsearch.integrations.http.library import MAX_WAITING, Library
from gtpsearch.integrations.http.metrics import Measured
from gtpsearch.query.searcher import Searcher
from tests.helpers import (
    clock_video,
    frames_of,
    json_lines,
    run,
    srt,
    ticks,
    time_shown,
    write_json_lines,
)

pytestmark = pytest.mark.usefixtures("computed", "any_store")

SECRET = "a secret of some length"


def client_of(token=None):
    app = search_app(Library(None), token)
    return TestClient(app, "http://localhost:8765/api/v1")


@pytest.fixture
def client(made_up_backbone):
    return client_of()


def search(client, query="a dog", **more):
    answer = client.get("search", params={"query": query, "all": True, **more})
    assert answer.status_code == 200, answer.text
    return answer.json()


def fetch(client, target, **options):
    return client.get(f"http://localhost:8765{target}", **options)


@pytest.fixture
def video(client, tmp_path, computed):
    index(clock_video(tmp_path / "in/a.mp4", ticks(13)))
    return client.get(f"videos/{search(client)['results'][0]['id']}").json()


@pytest.mark.slow
def test_videos_appear_and_go_without_a_restart(client, library):
    empty = {"videos": 0, "duration": 0, "indexing": False, "rough": 0, "progress": None}
    assert empty.items() <= client.get("status").json().items()
    assert search(client)["results"] == []
    index(library / "a.mp4")
    assert len(search(client)["results"]) == 1
    index(library)
    assert len(search(client)["results"]) == 2
    with open_writer(None):
        busy = empty | {"videos": 2, "duration": 8, "indexing": True}
        assert busy.items() <= client.get("status").json().items()
    prune(library / "deep")
    assert len(search(client)["results"]) == 1


@pytest.mark.slow
def test_pages_join_up(client, tmp_path):
    index([clock_video(tmp_path / f"{n}.mp4", ticks(1), shade=40 * n) for n in range(5)])
    pages = [search(client, k=2, offset=offset) for offset in (0, 2, 4)]
    assert [page["next_offset"] for page in pages] == [2, 4, None]
    assert [r["id"] for page in pages for r in page["results"]] == [
        r["id"] for r in search(client)["results"]
    ]


@pytest.mark.slow
def test_thumbnails_stills_and_summaries(client, video):
    (found,) = search(client, video=video["id"])["results"]
    assert (len(found["relevance"]), max(found["relevance"])) == (7, 1)
    types = [fetch(client, url).headers["content-type"] for url in found["urls"].values()]
    assert types == ["video/mp4", "image/webp", "image/gif", "image/jpeg"]
    stills = [client.get(f"videos/{video['id']}/stills/{s}").status_code for s in (12, 14, -2)]
    assert stills == [200, 404, 404]
    summary = client.post(f"videos/{video['id']}/summaries", json={"length": "4s"}).json()
    assert len(summary["clips"]) == 2
    assert fetch(client, summary["url"]).content[4:8] == b"ftyp"


@pytest.mark.slow
@pytest.mark.embedded
def test_a_summarys_url_works_on_a_node_with_another_cache(client, video, tmp_path, monkeypatch):
    asked = [{}, {"length": "4s"}, {"query": "cats & dogs?, 50% #1", "length": "50%"}]
    urls = [client.post(f"videos/{video['id']}/summaries", json=a).json()["url"] for a in asked]
    made = [fetch(client, url) for url in urls]
    assert len({answer.content for answer in made}) == 3
    monkeypatch.setenv("GTPSEARCH_CACHE", str(tmp_path / "another node"))
    other = client_of()
    for url, first in zip(urls, made, strict=True):
        rest = fetch(other, url, headers={"Range": "bytes=9-", "If-Range": first.headers["etag"]})
        assert (rest.status_code, rest.content) == (206, first.content[9:])
    folder = urls[0].rpartition("/")[0]
    assert fetch(other, f"{folder}/0123456789").status_code == 404
    assert fetch(other, f"{folder}/0123456789?length=4s").content == made[1].content


@pytest.mark.slow
def test_moments_lengths_heights_and_cuts_of_any_range(client, video, tmp_path):
    def movie(content):
        (tmp_path / "got.mp4").write_bytes(content)
        return frames_of(tmp_path / "got.mp4")

    (tmp_path / "in/a.srt").write_text(srt((1, 2.5, "A purple boat"), (9, 10, "That purple boat")))
    index(tmp_path / "in")
    assert search(client, "purple boat")["results"][0]["moments"] is None
    (found,) = search(client, "purple boat", moments=True, length="1.5s", height=32)["results"]
    assert {(1, 2.5), (9, 10)} == {(m["start"], m["end"]) for m in found["moments"]}
    assert sum(span["end"] - span["start"] for span in found["spans"]) == 1.5
    frames = movie(fetch(client, found["urls"]["mp4"]).content)
    assert (len(frames), len(frames[0][1])) == (15, 32)
    timeline = client.get("timeline.otio", params={"query": "purple boat", "moments": True}).json()
    assert len(timeline["tracks"]["children"][0]["children"]) == 2
    cut = f"videos/{video['id']}/ranges"
    frames = movie(client.get(cut, params={"span": ["3.3-4.5", "0:09-0:10"]}).content)
    assert [round(time_shown(pixels)) for _, pixels in frames[::12]] == [3, 9]
    assert len(frames) == 22
    for wrong in ({}, {"span": "4-3"}, {"span": "soon"}):
        assert client.get(cut, params=wrong).status_code == 422
    assert client.get(cut, params={"span": ["0-13"] * 50}).status_code == 422
    for wrong in ({"length": "0.2"}, {"length": "long"}, {"height": 33}, {"height": 1080}):
        assert client.get("search", params={"query": "a dog", **wrong}).status_code == 422


def test_a_url_that_was_signed_before_an_upgrade_still_plays(client, video, tmp_path):
    target = Library(None).signer.signed_target(f"{video['id']}-1_6", 60)
    (tmp_path / "got.mp4").write_bytes(fetch(client, target).content)
    assert len(frames_of(tmp_path / "got.mp4")) == 30


@pytest.mark.slow
def test_only_the_very_file_that_was_indexed_is_served(client, video, tmp_path):
    path = tmp_path / "in/a.mp4"
    part = fetch(client, video["source"], headers={"range": "bytes=4-11"})
    assert (part.status_code, part.content) == (206, path.read_bytes()[4:12])
    (tmp_path / "private").write_text("private")
    path.unlink()
    assert client.get(f"videos/{video['id']}").json() == video | {"offline": True, "source": None}
    path.symlink_to(tmp_path / "private")
    assert fetch(client, video["source"]).status_code == 404
    assert fetch(client, video["proxy"]).status_code == 200
    for target in (
        "/api/v1/videos/..%2Fgtpsearch.db/proxy",
        "/page/..%2Fapp.py",
        "/api/v1/videos/%00",
    ):
        assert fetch(client, target).status_code == 404


@pytest.mark.slow
def test_a_name_that_is_not_text(client, tmp_path):
    clock_video(tmp_path / "a.mp4", ticks(1)).rename(path := tmp_path / "\udcff\r\nX: y.mp4")
    index(path)
    video = search(client)["results"][0]
    assert video["name"] == "\\udcff\\r\\nX: y.mp4"
    assert fetch(client, video["source"]).content == path.read_bytes()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({}, "Give a sentence"), ({"query": " "}, "empty"), ({"query": "a", "k": 101}, "k: ")],
)
@pytest.mark.embedded
def test_mistakes_get_a_message(client, parameters, message):
    answer = client.get("search", params=parameters)
    assert answer.status_code == 422
    assert message in answer.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "[::1]:8765"}, 200),
        ({"origin": "http://localhost:8765"}, 200),
        ({"host": "localhost.example.invalid"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"content-length": "100000"}, 413),
    ],
)
@pytest.mark.embedded
def test_host_and_origin(client, headers, status):
    assert client.get("status", headers=headers).status_code == status


@pytest.mark.slow
@pytest.mark.embedded
def test_the_token(client, video):
    guarded = client_of(Token(SECRET))
    spec = guarded.get("openapi.json").json()
    for path, methods in spec["paths"].items():
        if path.startswith("/api") and not path.endswith("health"):
            for method in methods:
                answer = guarded.request(method, f"http://localhost{path}", json={"token": "é"})
                signs_out = (method, path) == ("delete", "/api/v1/session")
                assert answer.status_code == (204 if signs_out else 401), path
    assert guarded.get("health").json() == {"status": "ok"}
    bearer = {"authorization": f"Bearer {SECRET}", "host": "videos.example.invalid"}
    assert guarded.get("status", headers=bearer).status_code == 200
    cookie = guarded.post("session", json={"token": SECRET}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert SECRET not in cookie
    assert (
        fetch(guarded, video["proxy"], headers={"cookie": cookie.split(";")[0]}).status_code == 200
    )


@pytest.mark.slow
def test_health_is_open_and_the_metrics_need_the_token(client, library):
    guarded = client_of(Token(SECRET))
    assert fetch(guarded, "/_gtp/health").json() == {"status": "degraded", "store": "empty"}
    index(library)
    assert fetch(guarded, "/_gtp/health").json()["status"] == "ok"
    measured = TestClient(Measured(client.app), str(client.base_url))
    search(measured, "a private sentence")
    assert fetch(guarded, "/_gtp/metrics").status_code == 401
    metrics = fetch(guarded, "/_gtp/metrics", headers={"Authorization": f"Bearer {SECRET}"}).text
    assert 'gtpsearch_request_seconds_count{route="/api/v1/search",status="200"}' in metrics
    assert "private" not in metrics


@pytest.mark.slow
@pytest.mark.embedded
def test_another_address_needs_a_token():
    assert "Set GTPSEARCH_TOKEN" in run("serve", "--host", "0.0.0.0", status=1).stderr


@pytest.mark.embedded
def test_the_docs_list_every_route(client):
    page = client.get("docs").text
    assert all(path in page for path in client.get("openapi.json").json()["paths"])
    assert "://" not in page


@pytest.mark.slow
@pytest.mark.usefixtures("video")
def test_waiting_searches_are_batched_and_too_many_are_refused_at_once(client, monkeypatch):
    sizes, entered, release, real = [], threading.Event(), threading.Event(), Searcher._answer

    def held(self, searches):
        sizes.append(len(searches))
        entered.set()
        release.wait(60)
        return real(self, searches)

    alone = search(client, "dog 3")["results"][0]
    monkeypatch.setattr(Searcher, "_answer", held)
    with ThreadPoolExecutor(MAX_WAITING + 2) as threads:
        first = threads.submit(search, client)
        entered.wait(60)
        others = [
            threads.submit(client.get, "search", params={"query": f"dog {n % 4}", "all": True})
            for n in range(MAX_WAITING + 1)
        ]
        refused = next(as_completed(others, 60)).result()
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert client.get("health").status_code == 200
        release.set()
    assert first.result()["results"]
    assert sizes == [1, 8, 8, 8, 8]
    together = [a["results"][0] for f in others if (a := f.result().json()).get("query") == "dog 3"]
    assert {(round(r["score"], 5), *r["relevance"]) for r in together} == {
        (round(alone["score"], 5), *alone["relevance"])
    }


@pytest.mark.embedded
def test_one_bad_item_does_not_fail_its_batch():
    release = threading.Event()
    batcher = Batcher(lambda items: release.wait(60) and [6 // item for item in items], most=8)
    futures = [batcher.submit(item) for item in (1, 2, 0, 3)]
    release.set()
    assert isinstance(futures.pop(2).exception(60), ZeroDivisionError)
    assert [future.result(60) for future in futures] == [6, 3, 2]


def annotate(client, video, annotator, starts, query="A Dog"):
    sent = {"video": video["id"], "query": query, "annotator": annotator, "starts": starts}
    return client.post("annotations", json=sent)


@pytest.mark.slow
def test_the_queue_and_the_consistency(client, video, tmp_path):
    def waiting(annotator, **more):
        found = client.get("queue", params={"annotator": annotator, **more}).json()
        return found["next"] and found["next"]["query"], found["waiting"]

    rows = [{"video": "in/a.mp4", "query": text} for text in ("a dog", "a cat", "A DOG")]
    assert "2 tasks" in run("labels", "queue", write_json_lines(tmp_path / "q.jsonl", rows)).stdout
    assert (waiting("One"), waiting("One", after=1)) == (("a dog", 2), ("a cat", 1))
    assert annotate(client, video, "One", [12]).json()["consistency"] is None
    assert (waiting("one "), waiting("Two")) == (("a cat", 1), ("a dog", 2))
    for name, starts in {"ONE": [0, 2], "Two": [2, 4], "Three": [2], "Four": [8]}.items():
        task = annotate(client, video, name, starts).json()
    assert list(task["thumbnails"]) == ["One", "Two", "Three", "Four"]
    assert task["consistency"] == pytest.approx((1 / 3 + 1 / 2 + 1 / 2) / 6)
    assert waiting("Five") == ("a cat", 1)
    assert [clip["start"] for clip in search(client)["results"][0]["clips"]] == [2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "starts", "message"),
    [
        ("One", [], "1 to 5 clips"),
        ("One", [0, 2, 4, 6, 8, 10], "1 to 5 clips"),
        ("One", [3], "No clip starts at 3"),
        ("One", [14], "outside the video"),
        (" ", [0], "a name"),
    ],
)
def test_a_bad_annotation_saves_nothing(client, video, name, starts, message):
    assert message in annotate(client, video, name, starts).json()["detail"]
    assert client.get("tasks").json() == []


@pytest.mark.slow
def test_the_export_reads_back_and_outlives_a_prune(client, video, tmp_path):
    annotate(client, video, "One", [12, 0])
    exported = run("labels", "export").stdout
    assert exported == client.get("labels.jsonl").text
    (tmp_path / "labels.jsonl").write_text(exported)
    ((label,),) = read_labels([tmp_path / "labels.jsonl"], 1).values()
    assert (label.video.name, label.query, label.thumbnails) == ("a.mp4", "a dog", ([0, 6],))
    prune(tmp_path / "in")
    assert client.get("labels.jsonl").text == ""
    index(tmp_path / "in")
    assert json_lines(client.get("labels.jsonl").text) == json_lines(exported)
