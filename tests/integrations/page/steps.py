"""What the page's tests do again and again."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)> & \"'<script>alert(2)"
REEL = f"{MARKUP}.mp4"
SAID = "It is <b>buried under the lighthouse."
VIDEOS = 29
SCREEN = "document.querySelector('#screen')"
BUSY = {"status": 503, "headers": {"Retry-After": "1"}, "json": {"detail": "Too busy."}}

expect.set_options(timeout=30_000)


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_response("**/api/v1/search?*"):
        page.keyboard.press("Enter")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


def names(page):
    return page.locator(".tile .name")


def tile(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True))


def open_video(page, name):
    tile(page, name).locator(".frame").click()
    page.wait_for_function(f"() => {SCREEN}.played.length")


def playing(page):
    return page.eval_on_selector_all(".thumbnail", "all => all.map(video => !video.paused)")


def until(page, condition):
    page.wait_for_function(f"() => {condition}")


def downloaded(page, folder, button, within=None):
    with page.expect_download() as download:
        click(within or page, button)
    download.value.save_as(path := folder / f"download.{download.value.suggested_filename[-4:]}")
    return path


def id_of(api, name):
    return next(
        one["id"] for one in api.get("videos?k=100").json()["results"] if one["name"] == name
    )
