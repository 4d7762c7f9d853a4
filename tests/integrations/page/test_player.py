"""One video, opened."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.helpers import SCENES, frames_of
from tests.integrations.page.steps import (
    MARKUP,
    REEL,
    SAID,
    SCREEN,
    click,
    downloaded,
    open_video,
    playing,
    search,
    tile,
    until,
)

pytestmark = pytest.mark.slow


def test_by_keyboard_a_result_opens_at_its_moment_and_can_be_searched_and_summarised(
    page, tmp_path
):
    page.goto("/")
    search(page, SCENES["rocket"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#player-name")).to_have_text(REEL)
    until(page, f"{SCREEN}.currentTime > 12.2")
    start, height = page.evaluate(f"[{SCREEN}.played.start(0), {SCREEN}.videoHeight]")
    assert (start, height) == (pytest.approx(12, abs=0.01), 270)
    assert not any(playing(page))

    page.get_by_label("Search inside this video").fill(SCENES["coffee"])
    page.keyboard.press("Enter")
    expect(page.locator(".moment")).to_have_text("0:20\u20130:28")
    page.reload()
    until(page, f"{SCREEN}.currentTime >= 20")  # It may need a click to play.
    assert downloaded(page, tmp_path, "GIF").read_bytes().startswith(b"GIF")
    assert len(frames_of(downloaded(page, tmp_path, "Full size"))) == 80  # The reel is silent.

    page.get_by_label("What the summary should show").fill(f"cat, {MARKUP[:11]}")
    page.get_by_label("Length of the summary").fill("6s")
    page.keyboard.press("Enter")
    expect(page.locator("#player-message")).to_contain_text('Found "cat"')
    expect(page.locator("#player-message")).to_contain_text(MARKUP[:10])
    until(page, f"Math.abs({SCREEN}.duration - 6) < 0.1")
    expect(page.locator("#marks")).to_be_hidden()
    assert len(frames_of(downloaded(page, tmp_path, "Download the summary"))) == 60
    page.keyboard.press("Escape")
    expect(page.locator("#player")).to_be_hidden()
    assert "video=" not in page.url


@pytest.mark.parametrize(
    ("sentence", "name", "note"),
    [
        ("bicycles on a street", "bikes.mp4", "is offline"),
        ("plain red", "prores.mov", "cannot play"),
    ],
)
def test_the_proxy_plays_where_the_source_cannot(page, sentence, name, note):
    page.goto(f"/?query={sentence}&all=1")
    expect(tile(page, name).locator(".offline")).to_have_count(int(name == "bikes.mp4"))
    open_video(page, name)
    expect(page.locator("#player-note")).to_contain_text(note)
    assert page.evaluate(f"{SCREEN}.src").endswith("/proxy")


def test_a_changed_file_says_so_when_it_is_played_and_when_it_is_cut(page, api, store):
    api.post("collections", json={"name": "A"})
    before = (source := store.parent / "library/trip/market.mp4").stat()
    source.touch()
    try:
        page.goto("/?query=fresh mackerel")
        open_video(page, "market.mp4")
        expect(page.locator("#player-note")).to_contain_text("The file has changed")
        page.keyboard.press("k")
        expect(page.locator("#inexact")).to_be_visible()
        page.keyboard.press("a")
        page.locator(".toast").get_by_role("link", name="Open").click()
        expect(page.locator("#cuts")).to_contain_text("Its file has changed.")
        click(page, "Export…")
        click(page, "Export")
        expect(page.locator(".toast.error")).to_contain_text(re.compile("has changed.*index"))
    finally:
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_slow_download_shows_its_progress_and_starts_once(page):
    asked = []
    page.route("**/api/v1/exports", lambda route: asked.append(route) or route.continue_())
    running = {"id": "0", "state": "running", "progress": 0.25}
    page.route("**/api/v1/exports/*", lambda route: route.fulfill(json=running))
    page.goto(f"/?query={SCENES['cat']}")
    open_video(page, REEL)
    for _ in range(3):
        click(page, "Full size")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    assert len(asked) == 1
    with page.expect_request(lambda request: request.method == "DELETE"):
        click(page, "Cancel")
    expect(page.locator(".toast")).to_have_count(0)


def test_why_these_clips_the_moments_and_the_transcript(page):
    page.goto("/?query=buried under the lighthouse")
    expect(tile(page, REEL).locator(".line")).to_contain_text(SAID)
    open_video(page, REEL)
    assert page.evaluate(f"{SCREEN}.played.start(0)") == pytest.approx(21, abs=0.1)
    expect(page.locator("#why p")).to_have_text(f"A subtitle at 0:21 matches your words: “{SAID}”")
    expect(page.locator("#why details")).to_have_count(0)
    page.keyboard.press("k")
    page.locator("#transcript").get_by_text("Here she is.").click()
    expect(page.locator("#transcript [aria-current]")).to_contain_text("Here she is.")

    page.get_by_label("Search inside this video").fill(SCENES["cat"])
    page.keyboard.press("Enter")
    expect(page.locator("#why p")).to_contain_text(f"These clips look like “{SCENES['cat']}”.")
    page.locator("#why summary").click()
    until(page, "document.querySelector('#why img')?.naturalWidth > 0")
    page.locator("#transcript").get_by_text("lighthouse").click()
    page.locator(".moment").click()
    until(page, f"{SCREEN}.currentTime < 8")
    expect(page.locator("#out-time")).to_have_text("0:08.00")


def test_j_k_and_l_shuttle(page):
    page.goto(f"/?query={SCENES['rocket']}")
    open_video(page, REEL)
    page.keyboard.press("l")
    until(page, f"{SCREEN}.playbackRate === 2")
    page.keyboard.press("k")
    until(page, f"{SCREEN}.paused && {SCREEN}.playbackRate === 1")
    for _ in range(2):
        page.keyboard.press("j")
    expect(page.locator("#speed")).to_contain_text("2\u00d7")
    until(page, f"{SCREEN}.currentTime < 11")
    page.keyboard.press("k")
    page.keyboard.press("i")
    expect(page.locator("#in-time")).not_to_have_text(re.compile("0:00.00|0:12.00"))
    before = page.locator("#in-time").inner_text()
    page.keyboard.press("k+l")
    page.keyboard.press("i")
    expect(page.locator("#in-time")).not_to_have_text(before)
    after = page.locator("#in-time").inner_text()
    assert float(after[2:]) - float(before[2:]) == pytest.approx(0.1)  # One frame.
    page.get_by_label("Search inside this video").press_sequentially("jail")
    assert page.evaluate(f"{SCREEN}.paused")
