"""A program has files indexed through the API."""

import contextlib

import pytest
from starlette.testclient import TestClient
from upath import UPath

from gtpsearch.indexer import index
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.sources.roots import Roots
from gtpsearch.indexer.watching import lookout, settling
from gtpsearch.indexer.watching.handover import Handover
from gtpsearch.indexer.watching.watcher import Watcher, folders_to_watch
from gtpsearch.integrations.http.access import Token
from gtpsearch.integrations.http.app import search_app
from gtpsearch.integrations.http.library import Library
from tests.helpers import clock_video, held, run, ticks, wait_for

SECRET = "a secret of some length"


@pytest.fixture
def serving(computed, made_up_backbone, monkeypatch):
    monkeypatch.setattr(lookout, "_TICK_MS", 40)
    monkeypatch.setattr(settling, "QUIET_SECONDS", 0.1)

    def start(*allowed, token=SECRET, quick=False):
        watcher = Watcher(None, Roots({}), Options("cpu"), quick=quick)
        handover = Handover(None, folders_to_watch(None, allowed), watcher)
        stack.enter_context(watcher.in_background())
        app = search_app(Library(None, watcher=watcher), token and Token(token), handover)
        headers = {"Authorization": f"Bearer {SECRET}"}
        return TestClient(app, "http://localhost/api/v1", headers=headers)

    with contextlib.ExitStack() as stack:
        yield start


def hand(client, *paths):
    return client.post("index", json={"paths": list(map(str, paths))})


def finished(client, path):
    def state():
        answer = client.get("index", params={"path": str(path)}).json()
        return not answer["busy"] and answer["paths"][0]

    return wait_for(state, 30)


@pytest.mark.slow
@pytest.mark.usefixtures("any_store")
def test_only_what_is_handed_over_is_indexed(library, serving):
    (bad := library / "deep/bad.mp4").write_text("not a video")
    client = serving(library)
    assert finished(client, library)["waiting"] == 3
    answer = hand(client, library / "deep")
    assert (answer.status_code, answer.json()["busy"]) == (202, True)
    assert finished(client, library / "deep") == {
        "path": str(library / "deep"),
        "waiting": 0,
        "rough": 0,
        "done": 1,
        "failed": {str(bad): "not a video file, or its header is damaged"},
    }
    assert set(held()) == {"b.MKV"}
    hand(client, library / "a.mp4")
    assert finished(client, library / "a.mp4")["done"] == 1


@pytest.mark.slow
def test_an_address(library, serving, tmp_path):
    root = UPath(f"memory://{tmp_path.name}")
    (root / "a.mp4").write_bytes((library / "a.mp4").read_bytes())
    client = serving(str(root))
    for outside in (f"{root}x/a.mp4", f"{root}/../a", f"{root}/%2e%2E/a", f"{root}/a::file://b"):
        assert hand(client, outside).status_code == 403
    assert hand(client, root / "a.mp4").status_code == 202
    assert finished(client, root)["done"] == 1


@pytest.mark.slow
def test_nothing_outside_the_roots_is_taken_or_told_of(library, serving, tmp_path):
    secret = clock_video(tmp_path / "library2/secret.mp4", ticks(1), shade=99)
    (library / "link.mp4").symlink_to(secret)
    (library / "deep/way").symlink_to(secret.parent)
    client = serving(library)
    names = ["../library2/secret.mp4", "link.mp4", "deep/way", "deep/way/absent.mp4", "a\0.mp4"]
    for path in (
        secret,
        secret.with_name("absent"),
        "a.mp4",
        "",
        *(f"{library}/{n}" for n in names),
    ):
        assert hand(client, library / "a.mp4", path).status_code == 403, path
        assert client.get("index", params={"path": str(path)}).status_code == 403
    assert hand(client, library / "absent.mp4").status_code == 422
    assert hand(client, *[library] * 101).status_code == 422
    assert finished(client, library)["waiting"] == 2
    hand(client, library)
    assert (finished(client, library)["done"], set(held())) == (2, {"a.mp4", "b.MKV"})


@pytest.mark.slow
def test_it_needs_the_token(library, serving):
    assert "GTPSEARCH_TOKEN" in hand(serving(library, token=None), library).json()["detail"]
    assert hand(serving(library, token="another secret altogether"), library).status_code == 401
    assert "GTPSEARCH_TOKEN" in run("serve", "--allow", library, status=1).stderr


@pytest.mark.slow
def test_a_rough_video_is_marked_is_not_cached_and_is_finished_by_the_next_server(library, serving):
    def look(client):
        (result,) = client.get("search", params={"query": "a dog", "all": True}).json()["results"]
        urls = (result["urls"]["mp4"], f"/api/v1/videos/{result['id']}/stills/0")
        kept = {
            "max-age" in client.get(f"http://localhost{u}").headers["cache-control"] for u in urls
        }
        return result["rough"], client.get("status").json()["rough"], kept

    index(video := library / "a.mp4", quick=True)
    assert finished(client := serving(library, quick=True), video)["rough"] == 1
    assert look(client) == (True, 1, {False})
    assert finished(client := serving(library), video)["done"] == 1
    assert look(client) == (False, 0, {True})
