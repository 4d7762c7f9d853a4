"""Video files on the web, from servers good and bad."""

import json
import logging

import pytest

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.sources.locations import locate
from gtpsearch.indexer.sources.web import reading
from gtpsearch.indexer.status import status
from gtpsearch.indexer.store.browsing import subfolders, trail_to
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query import Filters, Searcher
from gtpsearch.query.render.cuts import cut_from_source
from gtpsearch.query.result import Clip
from tests.helpers import clock_video, frames_of, held, run, ticks, time_shown, write_json_lines

pytestmark = pytest.mark.usefixtures("computed")

SECRET = "hunter2"


def reasons(report):
    return {skipped.path.name: skipped.reason for skipped in report.skipped}


def signed_only(request):
    return None if SECRET in request.path else (404, {}, b"")


def leaks(folder):
    return [f for f in folder.rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize(
    "lacks",
    [(), ("HEAD",), ("Range",), ("HEAD", "Range", "Content-Length", "ETag", "Last-Modified")],
    ids=str,
)
def test_a_file_is_fetched_again_only_once_it_changes(site, library, lacks):
    site.lacks, url = {*lacks}, f"{site.url}/a.mp4"
    content = (library / "a.mp4").read_bytes()
    assert content.index(b"moov") > content.index(b"mdat")
    assert index([url, library / "deep"]).indexed == 2
    assert held() == {"a.mp4": 3, "b.MKV": 2}
    site.asked.clear()
    assert (index(url).unchanged, index().unchanged, site.downloads()) == (1, 2, [])
    clock_video(library / "a.mp4", ticks(1))
    assert index().indexed == 1
    assert held() == {"a.mp4": 1, "b.MKV": 2}


def test_checks_and_downloads_share_a_connection(site):
    assert index(f"{site.url}/a.mp4", quick=True).indexed == 1
    assert (index(f"{site.url}/a.mp4?sig=1").indexed, len(site.connections)) == (1, 1)


@pytest.mark.slow
def test_each_bad_source_is_one_skipped_file(site, other_site, library):
    other_site.close()
    (library / "noise.mp4").write_bytes(bytes(range(256)))
    (library / "script.mp4").write_text(f"ffconcat version 1.0\nfile '{library}/a.mp4'\n")
    replies = {
        "/private": (403, {}, b""),
        "/busy": (503, {}, b""),
        "/page": (200, {}, b"<!DOCTYPE html>"),
        "/empty": (200, {}, b""),
        "/cut": (200, {"Content-Length": 9999}, bytes(2000)),
        "/circle": (302, {"Location": "/circle"}, b""),
        "/odd": (302, {"Location": "http://[::1"}, b""),
        "/local": (302, {"Location": f"file://{library}/a.mp4"}, b""),
    }
    site.rule = lambda request: (
        site.closing.wait() if request.path == "/silent" else replies.get(request.path)
    )
    expected = {
        "private": "403 Forbidden",
        "busy": "503 Service Unavailable",
        "page": "a web page",
        "empty": "sends nothing",
        "cut": "broke off",
        "circle": "in a circle",
        "odd": "cannot be read",
        "local": "off the web",
        "silent": "stalled for 1 s",
        "gone.mp4": "404 Not Found",
        "noise.mp4": "not a video",
        "script.mp4": "a list of other files",
    }
    urls = [f"{site.url}/{name}" for name in expected]
    report = index(
        [*urls, f"{other_site.url}/down", "http://127.0.0.1:x/bad", library / "deep"],
        stall_seconds=2,
    )
    expected |= {"down": "no connection", "bad": "not valid"}
    assert (report.indexed, len(report.skipped)) == (1, len(expected))
    for name, reason in reasons(report).items():
        assert expected[name] in reason
    with Store(None) as store:
        assert {failed.path.name for failed in status(store).failed} == {*expected}


def test_a_server_that_refuses_ranges_and_is_busy_at_first(site):
    site.rule = lambda request: (
        (503, {}, b"") if len(site.asked) < 3 else request.headers["Range"] and (416, {}, b"")
    )
    assert index(f"{site.url}/a.mp4?sig=1", quick=True).indexed == 1


def test_a_server_that_drips_has_stalled(site):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not site.closing.wait(0.05):
            request.wfile.write(b"\0")

    site.rule = drip
    assert "stalled" in reasons(index(f"{site.url}/a.mp4", stall_seconds=1))["a.mp4"]


def test_an_endless_stream_is_given_up(site, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_UNSTATED_GB", 1e-6)
    site.lacks = {"Content-Length"}
    assert "has not ended" in reasons(index(f"{site.url}/a.mp4"))["a.mp4"]


def test_a_redirect_leaves_its_origin_only_if_allowed(site, other_site):
    targets = {"/near": "/a.mp4", "/far": f"{other_site.url}/a.mp4?sig={SECRET}"}
    site.rule = lambda r: r.path in targets and (302, {"Location": targets[r.path]}, b"")
    report = index([f"{site.url}/near", f"{site.url}/far"])
    assert (report.indexed, other_site.asked) == (1, [])
    assert reasons(report)["far"].endswith(f"--allow-origin {other_site.url})")
    assert index(f"{site.url}/far", allow_origin="http://127.0.0.1:*").indexed == 1
    with pytest.raises(InputError, match="a scheme and a host"):
        index(f"{site.url}/far", allow_origin="example.com")


def test_a_file_that_changes_between_the_passes_is_not_mixed_up(site, library):
    def swap(request):
        if len(site.downloads()) == 2:
            clock_video(library / "a.mp4", ticks(1))

    site.rule = swap
    assert "changed while" in reasons(index(f"{site.url}/a.mp4"))["a.mp4"]
    assert held() == {"a.mp4": 3}


def test_a_signature_is_used_and_never_kept(site, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    site.rule = signed_only
    names = ("a.mp4?X-Amz-Signature=", "deep/er/b.MKV?unheard-of=", "gone.mp4?sig=")
    report = index([f"{site.url}/{name}{SECRET}" for name in names])
    assert (report.indexed, len(report.skipped)) == (2, 1)
    site.asked.clear()
    assert index(f"{site.url}/{names[0]}{SECRET}-fresh").unchanged == 1
    assert site.downloads() == []
    site.asked.clear()
    assert (index().skipped, prune(offline=True).files, site.asked) == ([], [], [])
    with Store(None) as store:
        assert SECRET not in f"{report} {status(store)} {caplog.text}"
    assert leaks(tmp_path) == []
    assert prune(f"{site.url}/{names[1]}{SECRET}").videos == 1


@pytest.mark.slow
def test_prune_drops_only_what_a_server_says_is_gone(site, library):
    index([f"{site.url}/a.mp4", f"{site.url}/deep/er/b.MKV"])
    for reply in ((403, {}, b""), (500, {}, b""), (200, {}, b"<html>Log in")):
        site.rule = lambda _, reply=reply: reply
        assert (len(index().skipped), prune(offline=True).files) == (2, [])
    site.rule = lambda _: (404, {}, b"")
    assert (prune().offline, len(held())) == (2, 2)
    site.rule = lambda _: None
    assert index().unchanged == 2
    with Store(None) as store:
        assert status(store).failed == []
    (library / "a.mp4").unlink()
    assert list(map(str, prune().files)) == [f"{site.url}/a.mp4"]
    site.close()
    assert prune(offline=True).files == []
    assert prune(f"{site.url}/deep").videos == 1


@pytest.mark.parametrize("lacks", [set(), {"Range"}], ids=str)
def test_a_cut_from_the_source(site, tmp_path, lacks):
    site.lacks = lacks
    index([f"{site.url}/a.mp4", f"{site.url}/deep/er/b.MKV?sig={SECRET}"], quick=True)
    site.asked.clear()
    with Store(None) as store:
        plain, signed = (store.find_video(f"{site.url}/{n}") for n in ("a.mp4", "deep/er/b.MKV"))
        cut_from_source(store, plain.id, [Clip(2, 3, 1)], tmp_path / "cut.mp4")
        with pytest.raises(InputError, match="had a signature"):
            cut_from_source(store, signed.id, [Clip(0, 1, 1)], tmp_path / "cut.mp4")
    assert time_shown(frames_of(tmp_path / "cut.mp4")[0][1]) == pytest.approx(2, abs=0.2)
    assert len(site.downloads()) == len(lacks)


@pytest.mark.slow
def test_through_ray_and_the_command_line(site, library, tmp_path):
    site.rule, url = signed_only, f"{site.url}/a.mp4?sig={SECRET}"
    rows = [{"id": 1, "url": url}, {"id": 2, "url": f"{site.url}/gone.mp4?sig={SECRET}"}]
    manifest = write_json_lines(tmp_path / "list.jsonl", rows)
    indexed = run("index", library / "deep", "--manifest", manifest)
    assert "Indexed 2 files; 0 unchanged, 1 skipped." in indexed.stdout
    found = run("query", "a clock", "--video", f"{url}-fresh", "--json", cwd=tmp_path)
    assert f'"{site.url}/a.mp4"' in json.dumps(json.loads(found.stdout))
    assert SECRET not in f"{indexed.stdout} {indexed.stderr} {found.stdout} {found.stderr}"
    assert leaks(tmp_path) == [manifest]


def test_a_site_is_browsed_as_folders_are(site, library):
    index([f"{site.url}/a.mp4", f"{site.url}/deep/er/b.MKV"])
    with Store(None) as store, Searcher() as searcher:
        assert subfolders(store, Filters()) == {site.url: 2}
        assert subfolders(store, Filters(folder=site.url)) == {f"{site.url}/deep": 1}
        assert list(map(str, trail_to(store, locate(f"{site.url}/deep")))) == [
            site.url,
            f"{site.url}/deep",
        ]
        assert [video.path.name for video in searcher.videos(Filters(folder="er"))] == ["b.MKV"]
