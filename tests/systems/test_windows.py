"""What Windows and its file systems do differently, simulated."""

import errno
import mimetypes
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from gtpsearch.gtp.files import replacing
from gtpsearch.indexer import index
from gtpsearch.indexer.jobs.guard import guarded_environment
from gtpsearch.indexer.sources.locations import is_address
from gtpsearch.indexer.store import filters
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.http.app import search_app
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.thumbnails.signing import UrlSigner


def refuse(*_, winerror=1314, **__):
    error = PermissionError(errno.EACCES, "Access is denied")
    error.winerror = winerror
    raise error


def test_without_links_workers_still_find_credentials(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AWS_CONFIG_FILE", "my own")
    monkeypatch.delenv("AWS_SHARED_CREDENTIALS_FILE", raising=False)
    (tmp_path / "home/.aws").mkdir(parents=True)
    environment = guarded_environment(tmp_path)
    assert environment["USERPROFILE"] == str(tmp_path)
    assert environment["AWS_SHARED_CREDENTIALS_FILE"] == str(tmp_path / "home/.aws/credentials")
    assert environment["AWS_CONFIG_FILE"] == "my own"


def test_the_page_has_its_types_whatever_the_registry_says(monkeypatch):
    mimetypes.init()
    for suffix in (".css", ".html", ".js", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    client = TestClient(search_app(Library(None), None), "http://localhost")
    for target, kind in {
        "/": "text/html",
        "/page/app.js": "text/javascript",
        "/page/style.css": "text/css",
        "/page/icon.svg": "image/svg+xml",
    }.items():
        assert client.get(target).headers["content-type"].partition(";")[0] == kind


@pytest.mark.parametrize(("open_seconds", "content"), [(10, "new"), (60, "old")])
def test_a_file_that_is_open_is_replaced_once_it_closes(
    tmp_path, monkeypatch, open_seconds, content
):
    slept, replace = [], Path.replace
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr(
        Path, "replace", lambda *p: replace(*p) if sum(slept) > open_seconds else refuse(winerror=5)
    )
    (path := tmp_path / "a").write_text("old")
    try:
        with replacing(path) as partial:
            partial.write_text("new")
    except PermissionError:
        assert content == "old"
    assert [file.read_text() for file in tmp_path.iterdir()] == [content]


def test_a_store_on_exfat_gets_a_key_for_its_urls(monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    index([])
    with Store(None) as store:
        assert len({UrlSigner(store).signed_target("a", None) for _ in range(2)}) == 1
        assert (store.folder / "url.key").stat().st_mode & 0o077 == 0


def test_a_date_before_1970(monkeypatch):
    class OfWindows(datetime):
        def timestamp(self):
            if self.tzinfo is None and self.year < 1970:
                raise OSError(errno.EINVAL, "Invalid argument")
            return super().timestamp()

    monkeypatch.setattr(filters, "datetime", OfWindows)
    assert filters._period("1965")[0] == datetime(1965, 1, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "path", ["C:\\a", "C:/a", "c://a", "\\\\nas\\a", "//nas/a", "\\\\?\\C:\\a"]
)
def test_drives_and_shares_are_no_addresses(path):
    assert not is_address(path)
