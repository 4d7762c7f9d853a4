"""The results page in a real browser."""

import dataclasses
import shutil

import pytest

from gtpsearch.integrations.reports.results_page import ResultsPage
from gtpsearch.query import Searcher

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)> & \"'"


def test_thumbnails_play_from_the_page_alone_and_text_stays_text(sample_store, tmp_path, browser):
    with Searcher(sample_store) as searcher:
        results = searcher.search("a rocket", all=True)
        formats = ["mp4", "mp4", "webp", "poster"]
        files = [
            searcher.render(result, out=tmp_path / "out", format=format)
            for result, format in zip(results, formats, strict=True)
        ]
    results[0] = dataclasses.replace(results[0], path=tmp_path / MARKUP)
    written = ResultsPage()
    written.add(MARKUP, results, files, [None] * len(results))
    written.write(tmp_path / "page.html")
    shutil.rmtree(tmp_path / "out")

    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("li:visible").count() == sum(result.sure for result in results) == 1
    page.get_by_text("Possible matches (3)").click()
    page.wait_for_function(
        "() => [...document.querySelectorAll('video')].every(v => v.currentTime > 2.2)"
    )
    lengths = page.eval_on_selector_all("video", "all => all.map(v => v.duration)")
    expected = [sum(clip.end - clip.start for clip in r.clips) for r in results[:2]]
    assert lengths == pytest.approx(expected, abs=0.1)
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 2
    assert page.inner_text("h2") == page.locator(".name a").first.inner_text() == MARKUP
