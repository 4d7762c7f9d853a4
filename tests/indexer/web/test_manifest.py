"""Lists of videos with their ids: from a file, from Python, and from a search index."""

import json
import threading

import httpx
import pytest
from typer.testing import CliRunner

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.sources import survey
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.cli import app
from tests.helpers import ROOT

pytestmark = pytest.mark.usefixtures("computed")


def clips_of(*ids):
    with Store(None) as store:
        return {name: video.clip_count for name, video in store.videos_listed_as(ids).items()}


@pytest.mark.slow
@pytest.mark.usefixtures("any_store")
def test_ids_follow_their_manifest_and_their_files(site, library, tmp_path):
    rows = [
        {"id": 7, "url": f" {site.url}/a.mp4?sig=1", "title": "ignored"},
        {"id": "é/b", "url": "library/deep/er/b.MKV"},
        {"id": 8.0, "url": f"{site.url}/a.mp4?sig=2"},
        {"id": "later", "url": "library/c.mp4"},
    ]
    (file := tmp_path / "list.jsonl").write_text(
        "\r\n\r\n".join(map(json.dumps, rows)), "utf-8-sig"
    )
    report = index(manifest=file)
    assert (report.indexed, len(report.skipped)) == (2, 1)
    assert clips_of("7", "8", "é/b", "later", "\0\ud800") == {"7": 3, "8": 3, "é/b": 2}
    assert index(manifest={7: library / "deep/er/b.MKV"}).unchanged == 1
    (library / "deep/er/b.MKV").rename(library / "deep/er/moved.mkv")
    index(library / "deep/er")
    assert clips_of("7", "8", "é/b") == {"7": 2, "8": 3, "é/b": 2}
    prune(library / "deep")
    index(library / "deep")
    assert clips_of("7", "8", "é/b") == {"8": 3}


@pytest.mark.slow
def test_a_manifest_of_objects(library, bucket):
    from upath import UPath

    (UPath(bucket) / "a.mp4").write_bytes((library / "a.mp4").read_bytes())
    report = index(manifest={"a": f"{bucket}/a.mp4", "b": f"{bucket}/gone.mp4"}, quick=True)
    assert (len(report.skipped), clips_of("a", "b")) == (1, {"a": 3})


def test_an_id_that_is_a_signed_address_is_kept_without_the_signature(site, tmp_path):
    url = f"{site.url}/a.mp4?sig="
    index(manifest=[(f"{url}hunter2", f"{url}hunter2")], quick=True)
    assert clips_of(f"{url}fresh") == {f"{url}fresh": 3}
    assert b"hunter2" not in (tmp_path / "default-store/gtpsearch.db").read_bytes()


def test_format_1_has_no_ids():
    with Store(ROOT / "tests/release/stores/v1") as store:
        assert store.videos_listed_as(["1"]) == {}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2,https://h/a.mp4?sig=hunter2", "Not JSON"),
        ('{"id": 2}', '"url" is missing'),
        ('{"id": null, "url": "b.mp4"}', '"id" must be text or a whole number'),
        ('{"id": 2, "url": ["https://h/a.mp4?sig=hunter2"]}', '"url" must be one address'),
        ('{"id": 2, "url": "h/a.mp4?sig=hunter2"}', "does not start with https://"),
        ('{"id": 2, "url": "https://me:hunter2@h/a.mp4"}', "Leave credentials out"),
        ('{"id": "1", "url": "b.mp4"}', "already has another url"),
    ],
)
def test_a_bad_line_is_named_before_any_work(tmp_path, line, message):
    (file := tmp_path / "list.jsonl").write_text(f'{{"id": 1, "url": "a.mp4"}}\n\n{line}\n')
    with pytest.raises(InputError, match=f"list.jsonl, line 3: .*{message}") as raised:
        index(manifest=file)
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "default-store").exists()


@pytest.mark.slow
def test_addresses_are_checked_many_at_a_time(site):
    together = threading.Barrier(16, timeout=20)
    site.rule = lambda _: (together.wait(), (404, {}, b""))[1]
    report = index(manifest={n: f"{site.url}/{n}.mp4?sig=1" for n in range(64)})
    assert ["404" in skipped.reason for skipped in report.skipped] == [True] * 64


def test_a_server_that_is_down_is_not_asked_for_every_file(site, other_site, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_SILENCES", 4)
    other_site.close()
    listed = {n: f"{other_site.url}/{n}.mp4" for n in range(200)} | {"up": f"{site.url}/a.mp4"}
    report = index(manifest=listed, quick=True)
    assert (report.indexed, len(report.skipped)) == (1, 200)
    assert sum("not tried" in skipped.reason for skipped in report.skipped) > 150


@pytest.mark.slow
def test_the_list_from_a_search_index(site, server, caplog):
    urls = [f"{site.url}/a.mp4?sig=1", f"{site.url}/deep/er/b.MKV", "//h/a.mp4?sig=1", None]
    for number, url in enumerate(urls):
        document = {"sku": 100 + number, "file": {"url": url}}
        sent = httpx.put(f"{server}/listed/_doc/d{number}?refresh", json=document, timeout=60)
        sent.raise_for_status()
    arguments = ["index", "--manifest", f"{server}/listed"]
    assert "--url-field" in str(CliRunner().invoke(app, arguments).exception)
    for more in ([], ["--id-field", "sku"]):
        assert (
            CliRunner().invoke(app, [*arguments, "--url-field", "file.url", *more]).exit_code == 0
        )
    assert clips_of("d0", "d1", "d2", "d3", "101") == {"d0": 3, "d1": 2, "101": 2}
    assert "Left out the id d2" in caplog.text
