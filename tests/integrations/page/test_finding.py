"""Browsing and searching."""

import re

import opentimelineio as otio
import pytest
from playwright.sync_api import expect

from tests.helpers import SCENES, chromium_only, cropped_frame
from tests.integrations.page.steps import (
    BUSY,
    REEL,
    SCREEN,
    VIDEOS,
    click,
    downloaded,
    names,
    playing,
    search,
    tile,
    until,
)

pytestmark = pytest.mark.slow


def without_cut_off(route):
    return route.fetch(url=f"{route.request.url}&all=1").json()


def scroll_to_the_end(page, count):
    while (shown := page.locator(".tile").count()) < count:
        page.locator("#more").scroll_into_view_if_needed()
        expect(page.locator(".tile")).not_to_have_count(shown)
    page.locator("#more").scroll_into_view_if_needed()


def test_the_library_by_month_and_by_folder(page):
    page.goto("/")
    until(page, "document.querySelector('.thumbnail')?.currentTime > 0")
    scroll_to_the_end(page, VIDEOS)
    assert names(page).all_inner_texts()[-19:] == [f"{n}.mp4" for n in reversed(range(19))]
    expect(page.locator(".month").last).to_have_text("January 2010")

    dates, folders = (page.get_by_role("navigation", name=name) for name in ("Dates", "Folders"))
    dates.get_by_role("link", name="2011").click()
    expect(page.locator(".tile")).to_have_count(4)
    page.get_by_role("navigation", name="Months").get_by_role("link", name="March 2011").click()
    expect(names(page)).to_have_text(["6.mp4"])
    click(page, "Remove the filter March 2011")
    expect(dates.locator("[aria-current]")).to_have_text("All dates")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    folders.get_by_role("link", name="library").click()
    folders.get_by_role("link", name="trip").click()
    expect(names(page)).to_have_text(["market.mp4", "harbour.mp4"])
    expect(page.locator(".times")).to_have_text(["20 Jul 2019", "4 Jul 2019"])


def test_the_pointer_scrubs_a_tile_and_its_strip_opens_there(page):
    page.goto(f"/?query={SCENES['cat']}")
    box = tile(page, REEL).locator(".frame").bounding_box()
    for share in (0.75, 0.25):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 100, steps=4)
        at = "document.querySelector('.scrub.shown video')?.currentTime"
        until(page, f"Math.abs({at} - {28 * share}) < 0.2")
    expect(page.locator(".scrub .badge")).to_have_text("0:07 / 0:28")
    tile(page, REEL).locator(".strip").click(position={"x": box["width"] / 2, "y": 20})
    until(page, f"{SCREEN}.played.length")
    assert page.evaluate(f"{SCREEN}.played.start(0)") == pytest.approx(14, abs=0.2)
    expect(page.locator(".scrub")).to_have_count(0)


def test_thumbnails_play_and_follow_the_sentence_and_the_back_button(page):
    page.goto("/")
    search(page, SCENES["cat"])
    first = page.locator(".tile").first
    expect(first.locator(".name")).to_have_text(REEL)
    expect(first.locator(".times")).to_have_text("0:00\u20130:08")
    until(page, "document.querySelector('.thumbnail').currentTime > 2.2")
    assert first.locator("video").evaluate("video => video.duration") == pytest.approx(8, abs=0.1)
    page.get_by_role("searchbox").fill(SCENES["rocket"])  # Typing is enough.
    expect(first.locator(".times")).to_have_text("0:12\u20130:20")
    assert float(first.locator(".pick").get_attribute("x")) == pytest.approx(100 * 12 / 28)
    page.evaluate("history.back()")
    expect(page.get_by_role("searchbox")).to_have_value(SCENES["cat"])
    expect(first.locator(".times")).to_have_text("0:00\u20130:08")


def test_no_match_then_scrolling_and_only_those_in_view_play(page):
    page.goto("/?query=two wrestlers fight in a ring")
    expect(page.locator("#notice h1")).to_have_text("No match")
    click(page, "Show the nearest anyway")
    expect(page.locator(".tile")).to_have_count(12)
    until(page, "!document.querySelector('.thumbnail').paused")
    scroll_to_the_end(page, VIDEOS)
    until(page, "!document.querySelector('#possible .tile:last-child video').paused")
    assert not playing(page)[0]


def test_the_place_is_kept_for_weaker_matches_and_for_the_back_button(page):
    def fourteen_match(route):
        answer = without_cut_off(route)
        first = int(re.search(r"offset=(\d+)", route.request.url)[1])
        results = [one | {"sure": first + n < 14} for n, one in enumerate(answer["results"])]
        if "all=1" not in route.request.url:
            results = [one for one in results if one["sure"]]
            answer["next_offset"] = answer["next_offset"] if first == 0 else None
        route.fulfill(json=answer | {"results": results})

    page.route("**/api/v1/search?query=*", fourteen_match)
    page.goto("/?query=a pet")
    expect(page.locator(".tile")).to_have_count(12)
    scroll_to_the_end(page, 14)
    page.get_by_role("button", name="Show weaker matches too").focus()
    assert (top := page.evaluate("scrollY")) > 300
    page.keyboard.press("Enter")
    expect(page.locator("#possible a").first).to_be_focused()
    assert page.evaluate("scrollY") == top

    (more := page.locator("#possible").get_by_role("button", name="More like this").first).focus()
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    until(page, "scrollY === 0")
    page.evaluate("history.back()")
    expect(more).to_be_focused()
    assert page.evaluate("scrollY") == top


def test_possible_matches_are_folded_under_the_sure_ones(page):
    page.route("**/api/v1/search?*", lambda route: route.fulfill(json=without_cut_off(route)))
    page.goto("/")
    search(page, SCENES["rocket"])
    expect(page.locator(".tile:visible")).to_have_count(1)
    expect(page.locator("#no-sure")).to_be_empty()
    assert page.locator("#possible li").count() == 11  # No more are loaded behind the fold.
    click(page, "Export…")
    expect(page.locator("#export-extent")).to_have_text("1 cut, 8 s")
    click(page.locator("#export"), "Cancel")
    for key in ("/", "ArrowDown", "ArrowDown", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#possible a").first).to_be_focused()
    until(page, "!document.querySelector('#possible video').paused")
    scroll_to_the_end(page, VIDEOS)

    search(page, "asdfgh qwerty")
    expect(page.locator("#no-sure h1")).to_have_text("No sure match")
    expect(page.locator(".tile:visible")).to_have_count(0)


def test_what_counts_of_an_example_is_plain_to_see(page, corpus, tmp_path):
    (picture := tmp_path / "<b>.jpg").write_bytes(cropped_frame(corpus / "reel.mp4", 15))
    box, chip = page.get_by_role("searchbox"), page.locator("#example .name")
    page.goto("/?query=an old sentence")
    page.locator("#picture").set_input_files(picture)
    expect(names(page).first).to_have_text(REEL)
    expect(chip).to_have_text("Like <b>.jpg")
    expect(box).to_have_value("")
    (text := tmp_path / "notes.txt").write_text("no picture")
    page.locator("#picture").set_input_files(text)
    expect(page.locator(".toast.error")).to_contain_text("picture")
    expect(chip).to_be_visible()

    click(page, "Export…")
    page.get_by_label("OpenTimelineIO").check()
    timeline = otio.adapters.read_from_string(downloaded(page, tmp_path, "Export").read_text())
    clip = timeline.find_clips()[0]
    assert (clip.name, clip.markers[0].name) == (REEL, "like <b>.jpg")

    click(page, "Add words")
    search(page, "at night")
    expect(chip).to_have_text("Like <b>.jpg and “at night”")
    click(tile(page, REEL), "More like this")
    expect(chip).to_have_text(f"Like {REEL}")
    search(page, SCENES["cat"])
    expect(chip).to_be_hidden()
    assert "like=" not in page.url


def test_filters_are_understood_or_marked_or_blamed(page):
    def set_filter(label, text):
        page.get_by_label(label, exact=True).select_text()
        page.keyboard.type(text)
        page.keyboard.press("Tab")

    page.goto("/?query=a pet&all=1")
    click(page, "Filters")
    set_filter("Shortest", "9 seconds")
    set_filter("Longest", "1m30s")
    set_filter("Not showing", "a cat")
    expect(page.locator("#active-filters .chip")).to_have_count(3)
    expect(page.locator(".tile")).to_have_count(4)
    expect(tile(page, REEL)).not_to_contain_text("0:00\u2013")
    set_filter("Recorded until", "last week")
    expect(page.get_by_label("Recorded until")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#filter-fault")).to_contain_text("last week")
    expect(page.locator(".tile")).to_have_count(4)
    set_filter("Recorded until", "07/1999")
    expect(page.locator("#notice h1")).to_have_text("No video passes the filters")
    click(page, "Clear the filters")
    expect(names(page).first).to_have_text(REEL)

    page.get_by_label("Folder", exact=True).select_text()
    page.keyboard.type("trip\n")
    expect(page.locator(".tile")).to_have_count(2)
    page.evaluate("history.back()")
    expect(page.get_by_label("Folder", exact=True)).to_have_value("")

    page.goto("/?since=20/07/2019&folder=trip")
    expect(names(page)).to_have_text(["market.mp4"])
    page.goto("/?folder=trip&max_resolution=1280x720")
    expect(page.locator(".tile")).to_have_count(2)
    page.goto("/?query=a pet&min_duration=soon")
    expect(page.get_by_label("Shortest", exact=True)).to_have_attribute("aria-invalid", "true")


def test_a_busy_server_is_asked_again(page):
    for pattern in ("**/api/v1/search?*", "**/*.mp4?*"):
        page.route(pattern, lambda route: route.fulfill(**BUSY), times=1)
    page.goto(f"/?query={SCENES['rocket']}")
    expect(page.locator(".toast")).to_have_text("The server is busy. Trying again…")
    until(page, "document.querySelector('.thumbnail')?.currentTime > 0")
    expect(page.locator(".toast")).to_have_count(0)

    page.route("**/api/v1/search?*", lambda route: route.fulfill(status=502), times=1)
    page.get_by_role("searchbox").fill(SCENES["cat"])
    expect(page.locator("#notice")).to_contain_text("The server answered 502.")
    click(page, "Try again")
    expect(page.locator(".times").first).to_have_text("0:00\u20130:08")


@chromium_only
def test_in_the_dark_with_reduced_motion(page):
    page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    page.goto(f"/?query={SCENES['cat']}")
    until(page, "document.querySelector('.thumbnail')?.readyState >= 2")
    assert not any(playing(page))
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 22)")
    page.keyboard.press("ArrowDown")
    assert playing(page)[0]


def test_on_a_phone_all_fits_and_is_large_enough_to_touch(page, api):
    (found,) = api.get("search", params={"query": SCENES["cat"], "k": 1}).json()["results"]
    cut = {"video": found["id"], "start": 1, "end": 2, "note": "a long note " * 20}
    api.post("collections", json={"name": "A long name " * 6, "cuts": [cut]})
    api.post(
        "annotations", json={"video": found["id"], "query": "a", "annotator": "b", "starts": [0]}
    )
    too_small = """all => all.filter(one => one.checkVisibility()).filter(one => {
        const { width, height } = one.getBoundingClientRect();
        return Math.min(width, height) < 43.5;
    }).map(one => one.outerHTML)"""
    page.set_viewport_size({"width": 360, "height": 700})
    for address, last in {
        "/?since=2019": ".tile",
        f"/?query={SCENES['cat']}&video={found['id']}": ".moment",
        "/?view=collections": ".still",
        "/?view=queue": "#tasks a",
    }.items():
        page.goto(address)
        page.wait_for_selector(last)
        assert page.eval_on_selector_all("a, button, input, select, summary", too_small) == []
        overflows = "all => all.some(one => one.scrollWidth > one.clientWidth)"
        assert not page.eval_on_selector_all("html, dialog[open]", overflows)
