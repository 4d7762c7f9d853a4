"""The search page in real browsers, on a real server."""

import os
import shutil
from datetime import datetime
from fractions import Fraction

import httpx
import numpy as np
import pytest

from gtpsearch.indexer import index, prune
from scripts.servers import listening
from tests.encoding import encode
from tests.helpers import clock_video, run, srt, ticks
from tests.integrations.page.steps import MARKUP, REEL, SAID
from tests.query.export.footage import numbered


def dated(path, *day):
    os.utime(path, (seconds := datetime(*day, 12).astimezone().timestamp(), seconds))


@pytest.fixture(scope="session")
def store(sample_store, corpus, program, tmp_path_factory):
    """The samples, with the reel under a name full of HTML and the bikes offline, and 25 more."""
    folder = tmp_path_factory.mktemp("page")
    store = shutil.copytree(sample_store, folder / "store")
    (library := folder / "library").mkdir()
    shutil.copy(corpus / "reel.mp4", library / REEL)
    lines = (2, 4, "Here she is."), (21, 23, SAID.replace("<", "&lt;"))
    (library / f"{MARKUP}.srt").write_text(srt(*lines))
    shutil.copy(corpus / "bikes.mp4", library)
    for number in range(19):
        made = clock_video(library / f"{number}.mp4", ticks(2), shade=10 * number)
        dated(made, 2010 + number // 4, 1 + number % 4, 9)
    clock_video(library / "long.mp4", ticks(250, rate=0.25), rate=Fraction(1, 4))
    red = [np.full((48, 64, 3), (255, 0, 0), np.uint8)] * 50
    encode(library / "prores.mov", red, codec="prores", pixels="yuv422p10le")
    for name, first, rate, day, line in [
        ("harbour", 0, Fraction(30000, 1001), 4, (2, 4, "The ferry leaves at noon.")),
        ("market", 300, Fraction(30000, 1001), 20, (4, 6, "Fresh mackerel for sale.")),
    ]:
        made = numbered(library / f"trip/{name}.mp4", range(first, first + 200), rate, heard=True)
        made.with_suffix(".srt").write_text(srt(line))
        dated(made, 2019, 7, day)
    numbered(library / "unplayable.avi", range(250))
    plain, late = numbered(folder / "plain.mp4", range(250)), library / "late start.mkv"
    run("-i", plain, "-c", "copy", "-output_ts_offset", 3, late, program=program("ffmpeg"))
    assert index(library, store=store).skipped == []
    prune([corpus / "reel.mp4", corpus / "bikes.mp4"], store=store)
    (library / "bikes.mp4").unlink()
    return store


@pytest.fixture(scope="module")
def url(store):
    with listening("serve", "--store", store) as (url, log):
        yield url
        assert "Traceback" not in log.read_text()


@pytest.fixture
def api(url):
    """It leaves no collection or task behind."""
    with httpx.Client(base_url=f"{url}/api/v1", timeout=60) as client:
        yield client
        for kind in ("collections", "tasks"):
            for one in client.get(kind).json():
                client.delete(f"{kind}/{one['number']}").raise_for_status()


@pytest.fixture
def page(browser, url, api):
    """No test may raise a script error or an alert, or ask any other server."""
    size, faults = {"width": 1000, "height": 700}, []
    own = ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:")
    with browser.new_context(base_url=url, viewport=size, ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        yield page
    # For a screenshot, Playwright adds a style. The page's policy refuses it, and Firefox says so.
    assert [fault for fault in faults if "blocked an inline style" not in str(fault)] == []
