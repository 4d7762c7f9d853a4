"""<gtp-thumbnail> in real Chromium, on the example page, over a real OpenSearch."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.example import example
from scripts.footage import FPS
from scripts.samples import REEL_SECONDS
from tests.helpers import chromium_only, frames_of
from tests.integrations.elasticsearch.responses import hits_of

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def urls(sample_store, corpus, program, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GTPSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        with example(sample_store, corpus, program("micromamba")) as urls:
            patch.undo()
            yield urls


@pytest.fixture
def page(browser, urls):
    with browser.new_context(base_url=urls[0], viewport={"width": 900, "height": 900}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.asked = []
        page.on("request", lambda request: page.asked.append(request.url.split("?")[0][-3:]))
        yield page
        assert errors == []


def reel(page):
    return page.locator("li", has_text="Showreel").locator("gtp-thumbnail")


def plays(thumbnail):
    expect(thumbnail.locator("video")).to_be_visible()
    expect(thumbnail.locator("video")).to_have_js_property("paused", False)
    expect(thumbnail.locator("video")).not_to_have_js_property("currentTime", 0)


@pytest.fixture(scope="module")
def scene_on_screen(corpus):
    frames = frames_of(corpus / "reel.mp4")
    colours = {n: frames[(a + b) // 2 * FPS][1].mean((0, 1)) for n, (a, b) in REEL_SECONDS.items()}

    def scene(thumbnail):
        pixels = np.array(Image.open(io.BytesIO(thumbnail.screenshot())).convert("RGB"))
        return min(colours, key=lambda name: abs(colours[name] - pixels.mean((0, 1))).sum())

    return scene


@pytest.mark.parametrize("scene", ["rocket", "cat"])
def test_a_search_shows_its_poster_and_then_plays(page, scene, scene_on_screen):
    held, is_holding = [], True
    page.route("**/*.mp4?*", lambda route: held.append(route) if is_holding else route.continue_())
    page.goto("/")
    page.get_by_role("searchbox").fill(f"a {scene}")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/?q=a+{scene}")
    expect(reel(page).locator("img")).to_be_visible()
    expect(reel(page).locator("video")).to_be_hidden()
    assert scene_on_screen(reel(page)) == scene
    expect(page.locator("li", has_text="An article").locator("gtp-thumbnail")).to_have_count(0)
    is_holding = False
    for route in held:
        route.continue_()
    plays(reel(page))
    assert scene_on_screen(reel(page)) == scene


def test_only_what_is_in_view_is_fetched_and_plays(page):
    page.set_viewport_size({"width": 900, "height": 280})
    page.goto("/")
    first, last = page.locator("gtp-thumbnail").first, page.locator("gtp-thumbnail").last
    plays(first)
    expect(last.locator("video")).to_have_js_property("src", "")
    last.scroll_into_view_if_needed()
    plays(last)
    expect(first.locator("video")).to_have_js_property("paused", True)


@chromium_only
def test_with_reduced_motion_it_plays_only_under_the_pointer(page):
    page.emulate_media(reduced_motion="reduce")
    page.goto("/?q=rabbit")
    expect(reel(page).locator("img")).to_be_visible()
    page.wait_for_load_state("networkidle")
    assert "mp4" not in page.asked
    reel(page).hover()
    plays(reel(page))
    page.mouse.move(0, 0)
    expect(reel(page).locator("video")).to_have_js_property("paused", True)
    expect(reel(page).locator("video")).to_be_hidden()
    page.emulate_media(reduced_motion="no-preference")
    plays(reel(page))


def test_a_busy_server_is_asked_again(page):
    for suffix in ("jpg", "mp4"):
        page.route(f"**/*.{suffix}?*", lambda route: route.fulfill(status=503), times=1)
    page.goto("/?q=rabbit")
    expect(reel(page).locator("img")).to_be_visible()
    plays(reel(page))
    assert page.asked.count("jpg") == 2


def test_a_page_gives_the_sentence_in_a_header_and_reuses_the_element(page, urls, scene_on_screen):
    page.goto("/?q=rabbit")
    plays(reel(page))
    options = {"headers": {"X-Gtp-Sentence": "coffee", "Content-Type": "application/json"}}
    options |= {"method": "POST", "body": json.dumps({"query": {"match": {"title": "showreel"}}})}
    fetch = "async ([url, options]) => (await fetch(url, options)).json()"
    (hit,) = hits_of(page.evaluate(fetch, [f"{urls[1]}/media/_search", options]))
    assert page.evaluate(fetch, [hit["gtp"]["details"], {}])["sure"]
    reel(page).evaluate(
        "(e, gtp) => { e.setAttribute('src', gtp.url); e.setAttribute('poster', gtp.poster) }",
        hit["gtp"],
    )
    plays(reel(page))
    assert scene_on_screen(reel(page)) == "coffee"
