"""The search page in real Chromium, on a real server."""

import shutil
from pathlib import Path

import httpx
import numpy as np
import opentimelineio as otio
import pytest
from playwright.sync_api import expect

from gtpsearch.indexer import index, prune
from gtpsearch.indexer.store.writer import open_writer
from scripts.servers import listening
from tests.encoding import encode
from tests.helpers import (
    SCENES,
    clock_video,
    cropped_frame,
    frames_of,
    json_lines,
    run,
    srt,
    ticks,
    wait_for,
)

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)> & \"'<script>alert(2)"
SAID = "It is <b>buried under the lighthouse."
PLAYER = "document.querySelector('#watching > video')"


@pytest.fixture(scope="module")
def store(sample_store, corpus, tmp_path_factory):
    """The samples, with the reel under a name full of HTML and the bikes offline, and 20 more."""
    folder = tmp_path_factory.mktemp("page")
    store = shutil.copytree(sample_store, folder / "store")
    (library := folder / "library").mkdir()
    shutil.copy(corpus / "reel.mp4", library / f"{MARKUP}.mp4")
    (library / f"{MARKUP}.srt").write_text(srt((21, 23, SAID.replace("<", "&lt;"))))
    shutil.copy(corpus / "bikes.mp4", library)
    for number in range(19):
        clock_video(library / f"{number}.mp4", ticks(2), shade=10 * number)
    red = [np.full((48, 64, 3), (255, 0, 0), np.uint8)] * 50
    encode(library / "prores.mov", red, codec="prores", pixels="yuv422p10le")
    index(library, store=store)
    prune([corpus / "reel.mp4", corpus / "bikes.mp4"], store=store)
    (library / "bikes.mp4").unlink()
    return store


@pytest.fixture(scope="module")
def url(store):
    with listening("serve", "--store", store) as (url, log):
        yield url
        assert "Traceback" not in log.read_text()


@pytest.fixture
def page(browser, url):
    """No test may raise a script error or an alert, or ask any other server."""
    context, faults = browser.new_context(base_url=url, viewport={"width": 1000, "height": 600}), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(r)
    )
    yield page
    context.close()
    assert faults == []


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_response("**/api/v1/search?*"):
        page.keyboard.press("Enter")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


def playing(page):
    return page.eval_on_selector_all("#results video", "all => all.map(video => !video.paused)")


def test_thumbnails_play_and_follow_the_sentence_and_the_back_button(page):
    page.goto("/")
    expect(page.locator("#notice h1")).to_have_text("Search 24 videos")
    search(page, SCENES["cat"])
    first = page.locator("#results li").first
    expect(first.locator(".name")).to_have_text(f"{MARKUP}.mp4")
    expect(first.locator(".times")).to_have_text("0:00\u20130:08")
    page.wait_for_function("() => document.querySelector('#results video').currentTime > 2.2")
    assert first.locator("video").evaluate("video => video.duration") == pytest.approx(8, abs=0.1)
    page.get_by_role("searchbox").fill(SCENES["rocket"])  # Typing is enough.
    expect(first.locator(".times")).to_have_text("0:12\u20130:20")
    assert float(first.locator(".pick").get_attribute("x")) == pytest.approx(100 * 12 / 28)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value(SCENES["cat"])
    expect(first.locator(".times")).to_have_text("0:00\u20130:08")


def test_by_keyboard_a_result_opens_at_its_moment_and_can_be_searched_and_summarised(page):
    page.goto("/")
    search(page, SCENES["rocket"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#player-name")).to_have_text(f"{MARKUP}.mp4")
    page.wait_for_function(f"() => {PLAYER}.currentTime > 12.2")
    assert page.evaluate(f"[{PLAYER}.played.start(0), {PLAYER}.videoHeight]") == [12, 270]
    assert not any(playing(page))

    page.get_by_label("Search inside this video").fill(SCENES["coffee"])
    page.keyboard.press("Enter")
    expect(page.locator("#moments")).to_have_text("0:20\u20130:28")
    page.reload()
    page.wait_for_function(f"() => {PLAYER}.currentTime >= 20")  # It may need a click to play.
    with page.expect_download() as download:
        page.get_by_role("link", name="GIF").click()
    assert Path(download.value.path()).read_bytes().startswith(b"GIF")

    page.get_by_label("What the summary should show").fill(f"cat, {MARKUP[:11]}")
    page.get_by_label("Length of the summary").fill("6s")
    page.keyboard.press("Enter")
    expect(page.locator("#player-message")).to_contain_text('Found "cat"')
    expect(page.locator("#player-message")).to_contain_text(MARKUP[:10])
    page.wait_for_function(f"() => Math.abs({PLAYER}.duration - 6) < 0.1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the summary").click()
    assert len(frames_of(download.value.path())) == 60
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
    card = page.locator("#results li", has_text=name)
    expect(card.locator(".offline")).to_have_count(int(name == "bikes.mp4"))
    card.locator(".frame").click()
    expect(page.locator("#player-note")).to_contain_text(note)
    page.wait_for_function(f"() => {PLAYER}.played.length && {PLAYER}.src.endsWith('/proxy')")


def test_no_match_then_scrolling_and_only_those_in_view_play(page):
    page.goto("/?query=two wrestlers fight in a ring")
    expect(page.locator("#notice h1")).to_have_text("No match")
    page.get_by_role("button", name="Show the nearest anyway").click()
    expect(page.locator("#results li")).to_have_count(12)
    page.wait_for_function("() => !document.querySelector('#results video').paused")
    assert not playing(page)[-1]
    page.locator("#more").scroll_into_view_if_needed()
    expect(page.locator("#results li")).to_have_count(24)
    page.locator("#more").scroll_into_view_if_needed()
    page.wait_for_function("() => !document.querySelector('#results li:last-child video').paused")
    assert not playing(page)[0]


def test_possible_matches_are_folded_under_the_sure_ones(page):
    page.route(
        "**/api/v1/search?*", lambda route: route.continue_(url=f"{route.request.url}&all=1")
    )
    page.goto("/")
    search(page, SCENES["rocket"])
    expect(page.locator("#results li:visible")).to_have_count(1)
    expect(page.locator("#no-sure")).to_be_empty()
    assert "k=1" in page.locator("#timeline").get_attribute("href").split("&")
    assert page.locator("#possible li").count() == 11  # No more are loaded behind the fold.
    for key in ("ArrowDown", "ArrowDown", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#possible a").first).to_be_focused()
    page.wait_for_function("() => !document.querySelector('#possible video').paused")
    page.locator("#more").scroll_into_view_if_needed()
    expect(page.locator("#possible li")).to_have_count(23)

    search(page, "asdfgh qwerty")
    expect(page.locator("#no-sure h1")).to_have_text("No sure match")
    expect(page.locator("#results li:visible")).to_have_count(0)
    expect(page.get_by_text("Possible matches")).to_be_visible()


def test_by_picture_more_like_this_filters_and_the_timeline(page, corpus, tmp_path):
    (picture := tmp_path / "<b>.jpg").write_bytes(cropped_frame(corpus / "reel.mp4", 15))
    page.goto("/")
    page.locator("#picture").set_input_files(picture)
    first = page.locator("#results li").first
    expect(first.locator(".name")).to_have_text(f"{MARKUP}.mp4")
    expect(page.locator("#example .name")).to_have_text("Like <b>.jpg")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export timeline").click()
    timeline = otio.adapters.read_from_string(Path(download.value.path()).read_text())
    assert timeline.find_clips()[0].name == f"{MARKUP}.mp4"

    first.locator(".frame").click()
    page.get_by_text("Why these clips").click()
    page.wait_for_function("() => document.querySelector('#why img')?.naturalWidth > 0")
    page.locator("#actions").get_by_role("button", name="More like this").click()
    expect(page.locator("#example .name")).to_have_text(f"Like {MARKUP}.mp4")
    expect(page.locator("#results li", has_text=MARKUP)).to_have_count(0)

    page.goto("/?query=a pet&all=1")
    expect(first.locator(".name")).to_have_text(f"{MARKUP}.mp4")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Shortest").fill("5s")
    page.get_by_label("Not showing").fill("a cat")
    page.keyboard.press("Tab")
    expect(page.locator("#results li")).to_have_count(2)
    expect(page.locator("#results li", has_text=MARKUP)).not_to_contain_text("0:00\u2013")
    page.get_by_label("Recorded since").fill("last week")
    page.keyboard.press("Tab")
    expect(page.locator("#notice")).to_contain_text("Write it year first")


def test_a_spoken_match_shows_its_line_and_plays_from_it(page):
    page.goto("/?query=buried under the lighthouse")
    first = page.locator("#results li").first
    expect(first.locator(".line")).to_contain_text(SAID)
    first.locator(".frame").click()
    page.wait_for_function(f"() => {PLAYER}.played.length")
    assert page.evaluate(f"{PLAYER}.played.start(0)") == pytest.approx(21, abs=0.1)


def test_a_phone_in_the_dark_with_reduced_motion(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    page.goto(f"/?query={SCENES['cat']}")
    page.wait_for_function("() => document.querySelector('#results video')?.readyState >= 2")
    assert not any(playing(page))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 22)")
    page.keyboard.press("ArrowDown")
    assert playing(page)[0]


def test_a_correction_and_the_queue_export_labels_that_train_and_eval_read(page, store, tmp_path):
    sentence = f"a rabbit {MARKUP}"
    page.goto("/?query=a big cartoon rabbit")
    page.locator("#results .frame").first.click()
    page.get_by_label("Search inside this video").fill(sentence)
    with page.expect_response("**/search?*script*"):
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Correct it").click()
    page.get_by_role("button", name="Clear").click()
    for time in ("0:08", "0:10"):
        page.get_by_role("button", name=time).click()
    page.wait_for_function("() => document.querySelector('.clips img').naturalWidth > 0")
    page.locator("#correcting").get_by_label("Your name").fill("<i>First")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#moments")).to_have_text("0:08\u20130:12")

    page.goto("/?view=queue")
    expect(page.locator("#waiting")).to_have_text("0 tasks waiting")
    page.locator("#annotator input").fill("Second")
    page.keyboard.press("Enter")
    expect(page.locator("#task strong")).to_have_text(f"“{sentence}”")
    page.get_by_role("button", name="0:10").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#tasks td")).to_have_text([sentence, "<i>First, Second", "0.50"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export labels").click()
    download.value.save_as(labels := tmp_path / "labels.jsonl")
    assert json_lines(labels.read_text())[0]["thumbnails"] == {"<i>First": [8, 10], "Second": [10]}

    trained = run("train", labels, "--store", store, "--out", tmp_path / "head", "--steps", 2)
    assert "1 timed sentence" in trained.stderr
    (scored,) = json_lines(run("eval", labels, "--store", store, "--json").stdout)
    assert scored["head"]["recall"]["mean"] == 1


def test_signing_in_an_empty_store_indexing_and_an_error(page, tmp_path, monkeypatch, corpus):
    monkeypatch.setenv("GTPSEARCH_TOKEN", token := "a token that is long enough")
    with listening("serve") as (url, _):
        assert httpx.get(f"{url}/api/v1/status").status_code == 401
        page.goto(f"{url}/?query=an astronaut")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#notice h1")).to_have_text("No videos yet")
        with open_writer(None):
            expect(page.locator("#indexing")).to_contain_text("Indexing is in progress")
        index(corpus / "photos")
        expect(page.locator("#results .name")).to_have_text("astronaut.mp4")
    page.get_by_role("searchbox").fill("a cat")
    expect(page.locator("#notice")).to_contain_text("The server cannot be reached.")


def test_a_rough_video_is_marked_and_plays_until_it_is_refined(browser, corpus, tmp_path):
    index(corpus / "reel.mp4", quick=True)
    with listening("serve") as (url, _), browser.new_page() as page:
        page.goto(f"{url}/?query={SCENES['cat']}")
        expect(page.locator("#results .rough")).to_have_text("Rough")
        expect(page.locator("#indexing")).to_contain_text("1 video is still rough")
        wait_for(lambda: page.locator("#results video").evaluate("v => v.currentTime > 0"), 30)
        index()
        expect(page.locator("#indexing")).to_be_hidden()
        page.reload()
        expect(page.locator("#results li")).to_have_count(1)
        expect(page.locator("#results .rough")).to_have_count(0)
