import asyncio
import time

import httpx
import pytest

from gtpsearch.gtp import StoreError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.server import thumbnail_app
from gtpsearch.integrations.http.thumbnails.signing import UrlSigner
from tests.helpers import clock_video, frames_of, ticks, time_shown


@pytest.fixture
def folder(tmp_path, computed):
    index(clock_video(tmp_path / "a.mp4", ticks(10)), store=tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture
def target(folder, tmp_path):
    with Store(folder) as store:
        return UrlSigner(store).signed_target(f"{store.find_video(tmp_path / 'a.mp4').id}-1_4", 60)


def get(folder, target, **options):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(thumbnail_app(Library(folder))))
    return asyncio.run(client.get(f"http://test{target}", **options))


def test_a_signed_url_gives_its_clips_and_ranges(folder, target, tmp_path):
    whole = get(folder, target).content
    (tmp_path / "got.mp4").write_bytes(whole)
    shown = [time_shown(pixels) for _, pixels in frames_of(tmp_path / "got.mp4")[::20]]
    assert shown == pytest.approx([2, 8], abs=0.3)
    part = get(folder, target, headers={"range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, whole[10:20])
    assert get(folder, target, headers={"range": "bytes=99999999-"}).status_code == 416


@pytest.mark.parametrize(
    ("old", "new"),
    [("-1_4", "-1_3"), ("expires=", "expires=1"), ("signature=", "signature=%C3%A9"), ("?", "?x")],
)
def test_a_forged_url_is_a_403(folder, target, old, new):
    assert get(folder, target.replace(old, new)).status_code == 403


@pytest.mark.slow
def test_a_url_expires(folder, target, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 50)
    assert get(folder, target).status_code == 200
    monkeypatch.setattr(time, "time", lambda: now + 70)
    assert get(folder, target).status_code == 410


def test_a_removed_video_is_a_404_even_if_cached(folder, target):
    assert get(folder, target).status_code == 200
    prune(folder.parent, store=folder)
    assert get(folder, target).status_code == 404


def test_the_key(folder, target, monkeypatch):
    assert (folder / "url.key").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("GTPSEARCH_URL_KEY", "another key, and one that is long enough")
    assert get(folder, target).status_code == 403
    monkeypatch.setenv("GTPSEARCH_URL_KEY", "short")
    with pytest.raises(StoreError, match="needs at least 32"), Store(folder) as store:
        UrlSigner(store)
