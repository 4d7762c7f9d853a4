"""Collections and exports over HTTP."""

import io
import threading
import zipfile

import pytest

from gtpsearch.indexer import index, prune
from gtpsearch.integrations.http import exports
from tests.helpers import clock_video, frames_of, ticks, time_shown, wait_for
from tests.integrations.http.test_api import client_of, fetch

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")


@pytest.fixture
def client(tmp_path, computed, any_store):
    index(clock_video(tmp_path / "in/a.mp4", ticks(6)))
    return client_of()


@pytest.fixture
def cut(client):
    (video,) = client.get("videos").json()["results"]
    return lambda start, end, **more: {"video": video["id"], "start": start, "end": end, **more}


def times(collection):
    return [(cut["start"], cut["end"]) for cut in collection["cuts"]]


def put(client, collection, **changes):
    sent = {key: collection[key] for key in ("name", "revision", "cuts")} | changes
    return client.put(f"collections/{collection['number']}", json=sent)


def finished(client, **order):
    started = client.post("exports", json=order)
    assert started.status_code == 202, started.text
    file = fetch(client, started.json()["url"])
    return client.get(f"exports/{started.json()['id']}").json(), file


def test_a_collection_is_made_changed_and_deleted(client, cut):
    client.post("collections", json={"name": "Dogs", "cuts": [cut(1, 2, note="a dog")]})
    read = client.post("collections", json={"name": " dogs", "cuts": [cut(4, 99)]}).json()
    assert (read["name"], times(read)) == ("Dogs", [(1, 2), (4, 6)])
    changed = put(client, read, name="Best", cuts=read["cuts"][::-1]).json()
    assert (times(changed), changed["cuts"][1]["note"]) == ([(4, 6), (1, 2)], "a dog")
    assert put(client, read, cuts=[]).status_code == 409
    client.post("collections", json={"name": "another"})
    assert "already a collection" in put(client, changed, name="ANOTHER").json()["detail"]

    restarted, route = client_of(), f"collections/{read['number']}"
    assert restarted.get(route).json() == changed
    listed = [(c["name"], c["count"], c["duration"]) for c in restarted.get("collections").json()]
    assert listed == [("another", 0, 0), ("Best", 2, 3)]
    assert [client.delete(route).status_code for _ in range(2)] == [204, 404]
    assert put(client, changed).status_code == 404


def test_the_cut_of_a_pruned_video_can_be_removed_and_put_back(client, cut, tmp_path):
    number = client.post("collections", json={"name": "A", "cuts": [cut(1, 2)]}).json()["number"]
    prune(tmp_path / "in")
    read = client.get(f"collections/{number}").json()
    state = {"offline": True, "changed": False, "gone": True}
    assert read["cuts"] == [cut(1, 2, note="", name="a.mp4", **state)]
    emptied = put(client, read, cuts=[]).json()
    assert put(client, emptied, cuts=read["cuts"]).json()["cuts"] == read["cuts"]
    index(tmp_path / "in")
    assert not client.get(f"collections/{number}").json()["cuts"][0]["gone"]


@pytest.mark.embedded
def test_bad_cuts_and_orders_are_refused_at_once(client, cut):
    film = {"format": "mp4", "cuts": [cut(1, 2)]}
    for route, sent, message in [
        ("collections", {"name": " "}, "a name of 1 to 80"),
        ("collections", {"name": "A", "cuts": [cut(1, 2), cut(3, 3)]}, "end after it starts"),
        ("collections", {"name": "A", "cuts": [cut(6, 7)]}, "the video's 6 s"),
        ("collections", {"name": "A", "cuts": [cut(1, 2, video="abc")]}, "No video"),
        ("collections", {"name": "A", "cuts": [cut(1, 2, video="?", name="a.mp4")]}, "No video"),
        ("collections", {"name": "A", "cuts": [cut(1, 2)] * 1001}, "at most 1000"),
        ("exports", {"format": "mp4"}, "Give one of"),
        ("exports", film | {"collection": "A"}, "Give one of"),
        ("exports", film | {"cuts": []}, "no cuts"),
        ("exports", film | {"handles": -1}, "Give a time"),
        ("exports", film | {"cuts": [cut(0, 6)] * 601}, "limit is 60"),
    ]:
        answer = client.post(route, json=sent)
        assert (answer.status_code, message in answer.json()["detail"]) == (422, True), answer.text
    assert client.get("collections").json() == []
    assert client.post("exports", json={"format": "edl", "collection": "A"}).status_code == 404


def test_a_collection_a_search_and_loose_cuts_are_exported(client, cut, tmp_path):
    client.post("collections", json={"name": "A", "cuts": [cut(4, 4.2), cut(1, 1.1)]})
    state, file = finished(client, format="mp4", collection="a", handles="0.1s")
    assert (state["state"], state["progress"], state["error"]) == ("done", 1, None)
    (tmp_path / "got.mp4").write_bytes(file.content)
    shown = [time_shown(pixels) for _, pixels in frames_of(tmp_path / "got.mp4")]
    assert shown == pytest.approx([3.9, 4, 4.1, 4.2, 0.9, 1, 1.1], abs=0.2)
    assert client.delete(f"exports/{state['id']}").status_code == 204
    assert fetch(client, state["url"]).status_code == 404
    assert list((tmp_path / "cache/exports").iterdir()) == []

    _, file = finished(client, format="otio", search={"query": "a dog", "all": True})
    assert file.json()["name"] == "a dog"
    assert file.json()["tracks"]["children"][0]["children"]
    _, file = finished(client, format="zip", cuts=[cut(0, 1), cut(2, 3)])
    assert len(zipfile.ZipFile(io.BytesIO(file.content)).namelist()) == 2


@pytest.mark.embedded
def test_a_changed_file_fails_a_film_and_puts_a_warning_on_a_timeline(client, cut, tmp_path):
    (tmp_path / "in/a.mp4").touch()
    state, file = finished(client, format="mp4", cuts=[cut(1, 2)])
    assert (state["state"], file.status_code) == ("failed", 422)
    assert "has changed" in state["error"] == file.json()["detail"]
    state, file = finished(client, format="otio", cuts=[cut(1, 2)])
    assert "has changed" in state["warnings"][0]


@pytest.mark.embedded
def test_an_export_shows_progress_is_not_started_twice_and_can_be_cancelled(
    client, cut, tmp_path, monkeypatch
):
    release, real = threading.Event(), exports.export

    def held(*arguments, progress, **options):
        def report(share):
            progress(share)
            assert not share or release.wait(60)

        return real(*arguments, progress=report if arguments[3] == "mp4" else progress, **options)

    def start(end):
        return client.post("exports", json={"format": "mp4", "cuts": [cut(0, end)]})

    monkeypatch.setattr(exports, "export", held)
    route = f"exports/{(first := start(6).json()['id'])}"
    assert 0 < wait_for(lambda: client.get(route).json()["progress"]) < 1
    assert start(6).json()["id"] == first
    assert finished(client, format="otio", cuts=[cut(0, 1)])[0]["state"] == "done"
    *waiting, refused = (start(n / 10) for n in range(1, 9))
    assert refused.status_code == 503
    for export_id in (first, *(one.json()["id"] for one in waiting[:-1])):
        assert client.delete(f"exports/{export_id}").status_code == 204
    release.set()
    assert fetch(client, waiting[-1].json()["url"]).status_code == 200
    assert client.get(route).status_code == 404
    kept = sorted(path.suffix for path in (tmp_path / "cache/exports").iterdir())
    assert kept == [".mp4", ".otio"]
