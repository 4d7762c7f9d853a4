"""The watcher, on real file system events. A projection stands in for the backbone."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.jobs.messages import Advanced, News
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.scheduling.schedule import Listeners, Schedule
from gtpsearch.indexer.sources.roots import Roots
from gtpsearch.indexer.store.found import Found
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors.faiss import recent, upkeep
from gtpsearch.indexer.watching import lookout, settling
from gtpsearch.indexer.watching.watcher import Watcher, folders_to_watch
from gtpsearch.query import Searcher
from tests.helpers import GTPSEARCH, InlinePool, clock_video, held, srt, ticks, wait_for


@pytest.fixture
def watching(computed, monkeypatch):
    """Only events can bring news, unless a test shortens the time between scans."""
    monkeypatch.setattr(lookout, "_TICK_MS", 40)
    monkeypatch.setattr(lookout, "_LEAST_SECONDS_BETWEEN_SCANS", 9999)
    monkeypatch.setattr(settling, "QUIET_SECONDS", 0.3)

    def start(paths, exclude=(), store=None):
        watcher = Watcher(store, folders_to_watch(store, paths, exclude), Options("cpu"))
        stack.enter_context(watcher.in_background())
        return watcher

    with contextlib.ExitStack() as stack:
        yield start


def names():
    with contextlib.suppress(StoreError):
        return set(held())
    return set()


def rested(watcher):
    wait_for(lambda: not watcher.is_busy, 30)
    with Store(None) as store:
        wait_for(lambda: not store.database.is_locked(), 30)
    return watcher


@pytest.mark.slow
@pytest.mark.usefixtures("any_store")
def test_new_changed_and_moved_files_are_followed(library, tmp_path, watching, computed):
    watcher = rested(watching([library], exclude=["raw"]))
    assert names() == {"a.mp4", "b.MKV"}
    for shade, name in enumerate(["raw/x.mp4", ".hidden/y.mp4", "in/side/c.mp4"]):
        clock_video(tmp_path / "outside" / name, ticks(1), shade=60 + 20 * shade)
    (tmp_path / "outside").rename(library / "moved")
    wait_for(lambda: "c.mp4" in names(), 30)
    clock_video(library / "a.mp4", ticks(9))
    (library / "deep/er/b.MKV").rename(library / "z.mkv")
    wait_for(lambda: held() == {"a.mp4": 5, "z.mkv": 2, "c.mp4": 1}, 30)
    rested(watcher)
    assert computed == ["a.mp4", "b.MKV", "c.mp4", "a.mp4"]
    assert prune(library / "z.mkv").videos == 1  # It has let go of the lock.


@pytest.mark.slow
def test_new_files_do_not_wait_for_the_vector_index_to_be_trained(library, watching, monkeypatch):
    monkeypatch.setattr(upkeep, "is_due", lambda parts, _: bool(parts))
    monkeypatch.setattr(upkeep, "tidy", lambda *tools: wait_for(tools[-1], 120))
    monkeypatch.setattr(recent, "MOST_ROWS", 0)
    watching([library])
    wait_for(lambda: len(names()) == 2, 30)
    clock_video(library / "c.mp4", ticks(1), shade=60)
    wait_for(lambda: "c.mp4" in names(), 30)


@pytest.mark.slow
def test_subtitles_that_come_or_go_later(library, watching, made_up_backbone):
    rested(watching([library]))
    with Searcher() as searcher:
        (library / "a.en.srt").write_text(srt((1, 2, "purple submarine")))
        wait_for(lambda: any(r.line for r in searcher.search("purple submarine")), 30)
        (library / "a.en.srt").unlink()
        wait_for(lambda: not any(r.line for r in searcher.search("purple submarine")), 30)


@pytest.mark.slow
@pytest.mark.parametrize("stays_open", [False, True])
def test_a_file_that_is_being_copied_is_left_alone(library, tmp_path, watching, caplog, stays_open):
    if stays_open and not psutil.LINUX:
        pytest.skip("Only Linux tells who is writing a file.")
    content = clock_video(tmp_path / "c.mp4", ticks(9), shade=99).read_bytes()
    watcher = rested(watching([library]))
    with contextlib.ExitStack() as stack:
        if stays_open:  # A copy that stalls for longer than the quiet time.
            file = stack.enter_context((library / "c.mp4").open("wb", buffering=0))
            file.write(content[:500])
            time.sleep(2)
            file.write(content[500:])
        for first in () if stays_open else range(0, len(content), step := len(content) // 60):
            with (library / "c.mp4").open("ab") as file:
                file.write(content[first : first + step])
            os.utime(library / "c.mp4", (0, 0))
            time.sleep(0.03)
    wait_for(lambda: "c.mp4" in names(), 30)
    rested(watcher)
    assert (held()["c.mp4"], "Skipped" in caplog.text) == (5, False)


@pytest.mark.slow
def test_a_drive_without_events_is_scanned(library, watching, monkeypatch, caplog):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(lookout.watchfiles, "watch", refuse)
    monkeypatch.setattr(lookout, "_LEAST_SECONDS_BETWEEN_SCANS", 0.1)
    monkeypatch.setattr(lookout, "_REST_PER_SCAN", 1)
    (library / "broken.mp4").symlink_to("nowhere")
    rested(watching([library]))
    clock_video(library / "c.mp4", ticks(1), shade=99)
    wait_for(lambda: "c.mp4" in names(), 30)
    assert (caplog.text.count("only by scanning"), caplog.text.count("broken.mp4")) == (1, 1)


@pytest.mark.slow
def test_a_name_that_is_not_text_does_not_end_the_watch(library, tmp_path, watching, monkeypatch):
    monkeypatch.setattr(lookout, "_LEAST_SECONDS_BETWEEN_SCANS", 0.5)
    rested(watching([library]))
    name = os.fsdecode(b"\xff.mp4")
    clock_video(tmp_path / "c.mp4", ticks(1), shade=99).rename(library / name)
    wait_for(lambda: name in names(), 30)


@pytest.mark.slow
def test_a_new_file_does_not_wait_for_the_full_pass(library, watching, computed, monkeypatch):
    submit, next_news, stuck = InlinePool.submit, InlinePool.next_news, []

    def hold_back(pool, job):
        if job.duration_seconds and "c.mp4" not in names():
            stuck.append(job)
        else:
            submit(pool, job)

    def tick(pool):
        while stuck and "c.mp4" in names():
            submit(pool, stuck.pop())
        time.sleep(0.02)
        return next_news(pool) if pool._events else News(stuck[0].folder, Advanced(0.5))

    for name, value in {"slots": 1, "submit": hold_back, "next_news": tick}.items():
        monkeypatch.setattr(InlinePool, name, value)
    watcher = watching([library])
    wait_for(lambda: stuck and watcher.progress.done_seconds, 30)
    clock_video(library / "c.mp4", ticks(1), shade=99)
    wait_for(lambda: len(computed) == 3, 30)
    assert computed == ["a.mp4", "c.mp4", "b.MKV"]


@pytest.mark.slow
def test_files_that_are_told_of_twice_are_computed_once(library, computed, made_up_backbone):
    """As when subtitles arrive while their video waits."""
    roots, jobs, submit = Roots({library: []}), [], InlinePool.submit
    found = roots.scan([library], print)

    def tell_again():
        if len(jobs) in told_after:
            told_after.remove(len(jobs))
            (library / "a.srt").write_text(srt((1, 2, "purple submarine")))
            schedule.add(Found(found[len(jobs) == 1 :]), roots)

    with open_writer(None) as writer, pytest.MonkeyPatch.context() as patch:
        patch.setattr(InlinePool, "submit", lambda *a: (jobs.append(a[1]), submit(*a)))
        patch.setattr(InlinePool, "slots", 1)
        told_after, schedule = [1, 3], Schedule(writer, Options("cpu"), Listeners(lambda _: None))
        schedule.add(Found(found), roots)
        schedule.run(tell_again)
    assert (len(jobs), sorted(computed), told_after) == (4, ["a.mp4", "b.MKV"], [])
    with Searcher() as searcher:
        assert searcher.search("purple submarine")[0].line.text == "purple submarine"


@pytest.mark.slow
def test_it_waits_for_another_writer(library, watching, caplog):
    with open_writer(None):
        watching([library])
        wait_for(lambda: "will try again" in caplog.text, 30)
    wait_for(lambda: names() == {"a.mp4", "b.MKV"}, 30)


@pytest.mark.slow
def test_a_store_inside_the_folder_is_not_indexed(library, watching, computed, monkeypatch):
    monkeypatch.setenv("GTPSEARCH_STORE", str(library / "store"))
    watcher = rested(watching([library]))
    clock_video(library / "c.mp4", ticks(1), shade=99)
    wait_for(lambda: "c.mp4" in names(), 30)
    time.sleep(1)
    rested(watcher)
    assert computed == ["a.mp4", "b.MKV", "c.mp4"]


def test_it_takes_what_the_store_remembers(library, computed):
    index(library, exclude="deep")
    for paths in (None, [library]):
        assert folders_to_watch(None, paths).patterns == {library: ["deep"]}
    assert folders_to_watch(None, [library], ["raw"]).patterns == {library: ["raw"]}
    with pytest.raises(InputError, match=r"a\.mp4 is not a folder"):
        folders_to_watch(None, [library / "a.mp4"])


@pytest.mark.slow
def test_the_command_finds_a_new_video_and_lets_go_of_ray(tmp_path, corpus, sample_store):
    (folder := tmp_path / "in").mkdir()
    arguments = ["env", "--default-signal=INT", GTPSEARCH, "index", "--watch", folder]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as command:
        try:
            assert "Watching" in command.stderr.readline()
            shutil.copy(corpus / "bikes.mp4", folder)
            assert any("Up to date, after indexing 1 file" in line for line in command.stderr)
            assert psutil.Process(command.pid).children() == []
            with Searcher() as searcher:
                (result,) = searcher.search("a man on a bicycle", all=True)
            assert (result.path.name, result.rough) == ("bikes.mp4", False)
        finally:
            command.send_signal(signal.SIGINT)
        assert (command.wait(30), command.stderr.read().strip()) == (130, "")
