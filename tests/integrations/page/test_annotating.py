"""Corrections, and the annotation queue."""

import pytest
from playwright.sync_api import expect

from tests.helpers import SCENES, json_lines, run
from tests.integrations.page.steps import (
    MARKUP,
    REEL,
    click,
    id_of,
    open_video,
    search,
    tile,
    until,
)

pytestmark = pytest.mark.slow


def choose(page, *times):
    click(page, "Clear")
    for time in times:
        page.locator(".clips").get_by_role("button", name=time).click()


def test_a_correction_is_announced_marked_found_again_and_undone(page, api):
    sentence, toast = "two wrestlers fight in a ring", page.locator(".toast")
    page.goto(f"/?query={sentence}&all=1&video={id_of(api, REEL)}")
    click(page, "Correct it")
    choose(page, "0:08", "0:10")
    page.keyboard.press("Escape")
    click(page, "Correct it")
    expect(page.locator(".side p")).to_have_text("2 of 5 chosen: 0:08, 0:10")
    page.locator("#correcting").get_by_label("Your name").fill("<i>Ann")
    click(page, "Save")
    expect(toast).to_contain_text("Saved under “<i>Ann”. It has joined the annotation queue")
    expect(page.locator("#why p")).to_have_text("<i>Ann chose these clips for this search.")
    expect(page.locator("#why details")).to_have_count(0)
    click(page, "Close")
    expect(tile(page, REEL).locator(".corrected")).to_be_visible()

    page.goto("/")
    search(page, f"{sentence}.")
    expect(page.locator("#sure .times")).to_have_text(["0:08\u20130:12"])
    open_video(page, REEL)
    click(page, "Remove the correction")
    expect(page.locator("#player-message")).to_contain_text("may not show")
    assert api.get("tasks").json() == []
    click(toast, "Undo")
    expect(page.locator("#why p")).to_contain_text("<i>Ann chose")


def test_an_outvoted_correction_says_so(page, api):
    task = {"video": id_of(api, REEL), "query": SCENES["cat"], "starts": [0]}
    for name in ("Bo", "Cy"):
        api.post("annotations", json=task | {"annotator": name})
    page.goto(f"/?query={SCENES['cat']}&video={task['video']}")
    click(page, "Correct it")
    choose(page, "0:04")
    page.locator("#correcting").get_by_label("Your name").fill("Ann")
    click(page, "Save")
    expect(page.locator(".toast")).to_contain_text("Searches show the choice of Bo and Cy")
    click(page.locator(".toast"), "Undo")
    expect(page.locator(".toast")).to_contain_text("Undone.")
    assert list(api.get("tasks").json()[0]["thumbnails"]) == ["Bo", "Cy"]


def test_the_queue_with_a_long_video_a_changed_name_and_skipped_tasks(page, api):
    for name, sentence in [("long.mp4", MARKUP), (REEL, "a rabbit")]:
        api.post("tasks", json={"video": id_of(api, name), "query": sentence})
    page.goto("/?view=queue")
    page.get_by_label("Your name").fill("First")
    page.keyboard.press("Enter")
    expect(page.locator("#task strong")).to_have_text(f"“{MARKUP}”")
    expect(page.locator(".clips button")).to_have_count(120)
    choose(page, "0:02")
    page.get_by_label("Part of the video").select_option("240")
    page.locator(".clips").get_by_role("button", name="4:04").click()
    until(page, "document.querySelector('.clips img').naturalWidth > 0")
    until(page, "document.querySelector('.side video').currentTime >= 244")
    page.get_by_label("Your name").fill("Second")
    click(page, "Save")
    expect(page.locator("#task strong")).to_have_text("“a rabbit”")
    assert api.get("tasks").json()[0]["thumbnails"] == {"Second": [2, 244]}

    click(page, "Skip")
    expect(page.locator("#task")).to_contain_text("You skipped 1 task.")
    click(page, "Go through them again")
    expect(page.locator("#task strong")).to_have_text("“a rabbit”")
    click(page.locator("#tasks tr", has_text="a rabbit"), "Remove the task")
    expect(page.locator("#task")).to_contain_text("Nothing is waiting")
    click(page, "Remove what Second chose")
    expect(page.locator("#tasks tbody")).to_contain_text("none yet")


def test_the_labels_that_the_page_exports_are_read_by_train_and_eval(page, api, store, tmp_path):
    task = {"video": id_of(api, REEL), "query": f"a rabbit {MARKUP}"}
    for name, starts in (chosen := {"<i>First": [8, 10], "Second": [10]}).items():
        api.post("annotations", json=task | {"annotator": name, "starts": starts})
    page.goto("/?view=queue")
    expect(page.locator("#tasks tbody td").nth(2)).to_have_text("0.50")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export labels").click()
    download.value.save_as(labels := tmp_path / "labels.jsonl")
    assert json_lines(labels.read_text())[0]["thumbnails"] == chosen
    trained = run("train", labels, "--store", store, "--out", tmp_path / "head", "--steps", 2)
    assert "1 timed sentence" in trained.stderr
    (scored,) = json_lines(run("eval", labels, "--store", store, "--json").stdout)
    assert scored["head"]["recall"]["mean"] == 1
