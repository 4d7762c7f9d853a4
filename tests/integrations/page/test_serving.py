"""The page on a store that changes, and behind a reverse proxy."""

import re
import shlex
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import trustme
from playwright.sync_api import expect

from gtpsearch.indexer import index
from gtpsearch.indexer.store.writer import open_writer
from scripts.servers import listening
from tests.helpers import ROOT, SCENES, clock_video, frames_of, srt, ticks, wait_for
from tests.integrations.page.steps import (
    REEL,
    SCREEN,
    click,
    downloaded,
    names,
    search,
    tile,
    until,
)

pytestmark = pytest.mark.slow


@contextmanager
def behind_nginx(program, folder, upstream):
    """With the `location` that the manual gives. Yields its URL."""
    manual = (ROOT / "docs/server.md").read_text()
    location = re.search(r"location / \{.*?\}", manual, re.S)[0]
    pem = trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pem.write_to_path(folder / "site.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{address[1]} ssl http2;
                ssl_certificate site.pem; ssl_certificate_key site.pem;
                {location.replace("http://127.0.0.1:8765", upstream)}
            }}
        }}""")

    def is_up():
        with suppress(OSError), socket.create_connection(address):
            return True

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_for(is_up, 30)
            yield f"https://127.0.0.1:{address[1]}"
        finally:
            nginx.kill()


def test_behind_tls_with_a_token(page, api, store, program, monkeypatch, tmp_path):
    (found,) = api.get("search", params={"query": SCENES["cat"], "k": 1}).json()["results"]
    monkeypatch.setenv("GTPSEARCH_TOKEN", token := "a token that is long enough")
    with (
        listening("serve", "--store", store) as (upstream, _),
        behind_nginx(program("nginx"), tmp_path, upstream) as url,
    ):
        page.goto(f"{url}/?query={SCENES['rocket']}&video={found['id']}&t=13")
        page.locator("#token").fill("a wrong one")
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in p")).to_have_text("That is not this server's token.")
        for _ in range(3):
            page.keyboard.press("Escape")
        page.locator("#token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#player-name")).to_have_text(REEL)
        until(page, f"{SCREEN}.currentTime >= 13")
        assert [(one["secure"], one["httpOnly"]) for one in page.context.cookies()] == [
            (True, True)
        ]
        assert len(frames_of(downloaded(page, tmp_path, "Full size"))) == 80
        click(page, "Close")
        until(page, "document.querySelector('.thumbnail').currentTime > 0")
        click(page, "Sign out")
        expect(page.locator("#token")).to_be_visible()
        assert page.context.cookies() == []


def test_from_an_empty_store_to_new_results(page, tmp_path, computed):
    def film(name, shade):
        path = clock_video(tmp_path / f"videos/{name}.mp4", ticks(4), shade=shade)
        path.with_suffix(".srt").write_text(srt((1, 2, "Happy birthday to you")))
        return path

    with listening("serve", "--store", tmp_path / "my store") as (url, _):
        page.goto(url)
        expect(page.locator("#notice h1")).to_have_text("No videos yet")
        *_, flag, store = shlex.split(page.locator("#notice code").inner_text())
        assert flag == "--store"
        with open_writer(store):
            expect(page.locator("#indexing")).to_contain_text("Indexing is in progress")
        index(film("first", 0), store=store, quick=True)
        expect(tile(page, "first.mp4").locator(".rough")).to_have_text("Rough")
        expect(page.locator("#indexing")).to_contain_text("1 video is still rough")
        until(page, "document.querySelector('.thumbnail').currentTime > 0")

        search(page, "happy birthday to you")
        index(film("second", 200).parent, store=store)
        expect(page.locator("#news")).to_be_visible()
        expect(names(page)).to_have_text(["first.mp4"])
        click(page, "Show new results")
        expect(page.locator(".tile:visible")).to_have_count(2)
        expect(page.locator(".rough")).to_have_count(0)
    page.get_by_role("searchbox").fill("a cat")
    expect(page.locator("#notice")).to_contain_text("The server cannot be reached.")
