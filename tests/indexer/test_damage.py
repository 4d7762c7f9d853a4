"""A damaged store says so and is repaired, and no one file stops a run."""

import errno
import json
import os
import shutil

import av
import pytest
from starlette.testclient import TestClient
from typer.testing import CliRunner

from gtpsearch.gtp import StoreError
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses.details import Details
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.outputs import Output
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.cli import app
from gtpsearch.integrations.http.app import search_app
from gtpsearch.integrations.http.library import Library
from gtpsearch.query import Searcher
from tests.helpers import cropped_frame, frames_of, held

pytestmark = pytest.mark.usefixtures("computed", "made_up_backbone")

CUTS = {
    "deleted": lambda content: None,
    "emptied": lambda content: b"",
    "halved": lambda content: content[: len(content) // 2],
    "index cut": lambda content: content[: content.rindex(b"stsz") + 20],
}


def damaged(check=False):
    with Store(None) as store:
        return status(store, check=check).damaged


def damage_proxy(video, change):
    with Store(None) as store:
        path = store.blobs.root / proxy_video_name(store.video_at(video).id)
    content = change(path.read_bytes())
    path.unlink() if content is None else path.write_bytes(content)
    return path


def overwritten(content):
    return content[:900] + bytes(200) + content[1100:]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.slow
@pytest.mark.parametrize("cut", CUTS)
def test_a_lost_proxy_video_costs_only_its_thumbnail(library, tmp_path, cut):
    index(library)
    damage_proxy(library / "a.mp4", CUTS[cut])
    (picture := tmp_path / "frame.jpg").write_bytes(cropped_frame(library / "a.mp4", 1))
    for asked in (["a dog"], ["a dog", "--format", "poster", "--explain"], ["--image", picture]):
        results = json.loads(command("query", *asked, "--all", "--json").stdout)["results"]
        thumbnails = {os.path.basename(r["path"]): bool(r["thumbnail"]) for r in results}  # noqa: PTH119
        assert thumbnails == {"a.mp4": False, "b.MKV": True}
    client = TestClient(search_app(Library(None), None), "http://localhost")
    answers = {
        r["name"]: [
            client.get(url).status_code
            for url in (r["urls"]["mp4"], f"/api/v1/videos/{r['id']}/proxy")
        ]
        for r in client.get("/api/v1/search?query=dog&all=1").json()["results"]
    }
    assert answers == {"a.mp4": [503, 404], "b.MKV": [200, 200]}


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["deleted", "halved"])
def test_status_names_it_and_any_index_repairs_it(library, any_store, computed, cut):
    index(library)
    assert damaged(check=True) == []
    path = damage_proxy(library / "a.mp4", CUTS[cut])
    (message,) = damaged()
    assert str(path) in message
    assert str(library / "a.mp4") in message
    assert [command("status", *flag).exit_code for flag in ([], ["--check"])] == [0, 1]
    computed.clear()
    assert index(library / "deep").upgraded == 1
    assert (computed, damaged(check=True)) == (["a.mp4"], [])
    with Searcher() as searcher:
        assert frames_of(searcher.render(searcher.search("a dog", video=library / "a.mp4")[0]))


def test_it_stays_named_while_its_file_is_away(library, tmp_path):
    index(library)
    damage_proxy(library / "a.mp4", CUTS["halved"])
    (library / "a.mp4").rename(tmp_path / "away.mp4")
    assert "cannot be made again without this file" in index().skipped[0].reason
    assert len(damaged()) == 1
    (tmp_path / "away.mp4").rename(library / "a.mp4")
    assert (index().skipped, damaged()) == ([], [])


def test_only_a_check_finds_and_repairs_what_keeps_its_size(library):
    index(library)
    damage_proxy(library / "a.mp4", overwritten)
    with Store(None) as store, store.database.engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM word_index")
    assert damaged() == []
    assert ["index --check" in message for message in damaged(check=True)] == [True, True]
    assert index(check=True).upgraded == 1
    assert command("status", "--check").exit_code == 0


def test_a_lost_head_and_a_cut_key(library, tmp_path):
    index(library, head=(own := shutil.copy(SHIPPED_HEAD, tmp_path)))
    (tmp_path / "default-store/url.key").touch()
    assert "url.key" in damaged()[0]
    os.truncate(next(tmp_path.glob("default-store/heads/*")), 3000)
    for use in (Searcher, damaged, index):
        with pytest.raises(StoreError, match="index --head FILE"):
            use()
    index(library, head=own)
    assert damaged(check=True) == []


@pytest.mark.parametrize(
    "error",
    [
        av.error.NotImplementedError(errno.ENOSYS, "Function not implemented"),
        av.error.OSError(errno.ENOTSUP, "Operation not supported"),
        PermissionError(errno.EPERM, "Operation not permitted"),
        OSError("no number"),
        MemoryError(),
        RecursionError(),
        None,  # It gives what the store cannot hold.
    ],
    ids=repr,
)
def test_no_file_stops_a_run_whatever_it_raises(library, monkeypatch, error):
    def compute(self, work):
        yield 1.0
        if work.input.read_bytes() != (library / "a.mp4").read_bytes():
            return Output({"has_sound": False})
        if error:
            raise error
        return Output({"has_sound": None})

    monkeypatch.setattr(Details, "compute", compute)
    for _ in range(2):
        assert [skipped.path.name for skipped in index(library).skipped] == ["a.mp4"]
    assert list(held()) == ["b.MKV"]
