"""Collections, from the first click to the exported film."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.servers import listening
from tests.helpers import SCENES, chromium_only
from tests.integrations.page.steps import (
    MARKUP,
    REEL,
    SCREEN,
    click,
    downloaded,
    id_of,
    names,
    open_video,
    search,
    tile,
    until,
)
from tests.query.export.footage import number_in, numbers_in

pytestmark = pytest.mark.slow


def number_shown(page):
    """Read from a screenshot, once the page has nothing left to fetch."""
    until(page, f"{SCREEN}.style.backgroundImage && !{SCREEN}.ariaBusy && !{SCREEN}.seeking")
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("#screen").screenshot(caret="initial"))))
    return number_in(pixels[len(pixels) // 8 : len(pixels) // 4, 2:-2, :3])


def step_to(page, number):
    page.keyboard.press("k")
    for _ in range(5):
        if (shown := number_shown(page)) == number:
            return
        for _ in range(abs(number - shown)):
            page.keyboard.press("." if shown < number else ",")
    pytest.fail(f"Frame {number} was never shown")


def test_browse_collect_trim_restart_and_export_exactly_those_frames(page, store, tmp_path):
    with listening("serve", "--store", store) as (url, _):
        page.goto(url)
        page.get_by_role("navigation", name="Dates").get_by_role("link", name="2019").click()
        page.get_by_role("navigation", name="Months").get_by_role("link", name="July").click()
        expect(names(page)).to_have_text(["market.mp4", "harbour.mp4"])

        search(page, "the ferry leaves at noon")
        open_video(page, "harbour.mp4")
        step_to(page, 61)
        page.keyboard.press("i")
        step_to(page, 77)
        page.keyboard.press("o")
        page.keyboard.press("a")
        page.get_by_label("Name of the collection").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator(".toast")).to_contain_text(f"Added 1 cut (0.57 s) to “{MARKUP}”.")
        click(page, "Close")

        search(page, "fresh mackerel for sale")
        click(tile(page, "market.mp4"), "Collect")
        expect(page.locator(".toast")).not_to_contain_text("0.57 s")
        page.locator(".toast").get_by_role("link", name="Open").click()
        page.get_by_role("link", name="Trim").last.click()
        until(page, f"{SCREEN}.played.length")
        step_to(page, 430)
        page.keyboard.press("i")
        step_to(page, 441)
        page.keyboard.press("o")
        click(page, "Save the trim")
        expect(page.locator("#player")).to_be_hidden()
        expect(page.locator("#collection-extent")).to_have_text("2 cuts, 0.97 s")

    with listening("serve", "--store", store) as (url, _):
        page.goto(f"{url}/?view=collections")
        notes = ["the ferry leaves at noon", "fresh mackerel for sale"]
        expect(page.locator("#cuts .note")).to_have_text(notes)
        click(page, "Export…")
        film = downloaded(page, tmp_path, "Export")
    assert numbers_in(film) == [*range(61, 78), *range(430, 442)]


@pytest.mark.parametrize("name", ["harbour.mp4", "late start.mkv", "unplayable.avi"])
def test_marks_that_are_set_straight_after_playing_are_exact(page, api, tmp_path, name):
    api.post("collections", json={"name": "Exact"})
    page.goto(f"/?video={id_of(api, name)}&t=2")
    seen = []
    for key in "io":
        until(page, f"{SCREEN}.played.length")
        if seen:
            page.keyboard.press("l")
        start = page.evaluate(f"{SCREEN}.currentTime")
        until(page, f"{SCREEN}.currentTime > {start + 0.4}")
        page.keyboard.press("k")
        seen.append(number_shown(page))
        page.keyboard.press(key)
    assert 50 <= seen[0] < seen[1]  # It started at 2 s on our clock, whatever the file's says.
    page.keyboard.press("a")
    expect(page.locator(".toast")).to_contain_text("Added 1 cut")
    job = api.post("exports", json={"collection": "Exact", "format": "mp4"}).json()
    (film := tmp_path / "film.mp4").write_bytes(api.get(f"exports/{job['id']}/file").content)
    assert numbers_in(film) == list(range(seen[0], seen[1] + 1))


@chromium_only
def test_double_clicks_act_once_and_a_trim_survives_someone_elses_change(page, api):
    api.post("collections", json={"name": "A"})
    api.post("collections", json={"name": "B"})
    page.goto(f"/?query={SCENES['rocket']}")
    open_video(page, REEL)
    expect(page.locator("#play-marked")).to_have_text("Play 8 s")  # The moment, not the video.
    page.locator("#keep").dblclick(delay=100)
    page.locator(".toast").get_by_role("link", name="Open").click()
    expect(page.locator("#collection-extent")).to_have_text("1 cut, 8 s")

    page.get_by_role("link", name="Trim").click()
    until(page, f"{SCREEN}.played.length")
    page.keyboard.press("o")
    page.locator("#transcript").get_by_text("Here she is.").click()
    expect(page.locator("#in-time")).to_have_text("0:12.00")
    theirs = {"video": id_of(api, REEL), "start": 0, "end": 1, "note": "theirs"}
    api.post("collections", json={"name": "A", "cuts": [theirs]})
    page.keyboard.press("a")
    expect(page.locator("#player")).to_be_hidden()
    page.get_by_label("Place").last.select_text()
    page.keyboard.type("1\n")
    expect(page.locator("#cuts .note")).to_have_text(["theirs", SCENES["rocket"]])
    expect(page.locator("#cuts .times").last).not_to_contain_text("0:20.00")

    page.locator("#delete").dblclick(delay=200)
    expect(page.locator("#collection-name")).to_have_text("B")
    assert [one["name"] for one in api.get("collections").json()] == ["B"]


def test_reorder_remove_undo_play_through_and_someone_elses_change(page, api, tmp_path):
    market, harbour = (one["id"] for one in api.get("videos?folder=trip").json()["results"])
    cuts = [
        {"video": video, "start": start, "end": start + 0.6, "note": note}
        for video, start, note in [(harbour, 1, "a"), (market, 2, "b"), (harbour, 4, "c")]
    ]
    api.post("collections", json={"name": "Trip", "cuts": cuts})
    page.goto("/?view=collections")
    rows, notes = page.locator("#cuts li"), page.locator("#cuts .note")
    click(rows.first, "Move down")
    expect(notes).to_have_text(["b", "a", "c"])
    expect(rows.nth(1).get_by_role("button", name="Move down")).to_be_focused()
    page.keyboard.press("Enter")
    expect(notes).to_have_text(["b", "c", "a"])
    click(rows.first, "Remove")
    expect(notes).to_have_text(["c", "a"])
    for order in ("bca", "bac"):
        page.keyboard.press("Control+z")
        expect(notes).to_have_text(list(order))

    page.evaluate("""() => {
        window.stops = [];
        const note = ({ target }) => stops.push([target.played.start(0), target.currentTime]);
        document.querySelector("#reel").addEventListener("pause", note, true);
    }""")
    click(page, "Play through")
    until(page, "stops.length >= 2")
    expect(page.locator("#play-through")).to_have_text("Play through")
    for (start, end), wanted in zip(page.evaluate("stops"), (2, 1), strict=False):
        assert start == pytest.approx(wanted, abs=0.04)
        assert end > wanted + 0.5

    click(page, "Export…")
    page.get_by_label("Separate cuts").check()
    page.get_by_label("Handles").fill("some")
    click(page, "Export")
    expect(page.locator("#export .fault")).to_contain_text("Give a time")
    page.get_by_label("Handles").fill("0.25s")
    with zipfile.ZipFile(downloaded(page, tmp_path, "Export")) as archive:
        assert len(archive.namelist()) == 3
        assert numbers_in(archive.extract(archive.namelist()[0], tmp_path))[0] == 352

    api.post("collections", json={"name": "trip", "cuts": [cuts[0] | {"note": "theirs"}]})
    click(rows.first, "Remove")
    expect(page.locator(".toast.error")).to_contain_text("Someone else has just changed")
    expect(notes).to_have_text(["b", "a", "c", "theirs"])
    expect(page.locator("#undo")).to_be_disabled()

    click(page, "Rename")
    page.get_by_label("Name of the collection").fill("Holiday")
    page.keyboard.press("Enter")
    expect(page.locator("#collection-name")).to_have_text("Holiday")
    click(page, "Delete")
    expect(page.locator("#no-collections")).to_be_visible()
    click(page.locator("#toasts"), "Undo")
    expect(notes).to_have_text(["b", "a", "c", "theirs"])
