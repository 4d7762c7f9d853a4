"""Real Ray, behind its guard: what it touches, and what it leaves."""

import contextlib
import ipaddress
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from gtpsearch.gtp import GtpSearchError
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses.stills import Stills
from gtpsearch.indexer.jobs.guard import guarded_environment, require_guard
from gtpsearch.indexer.jobs.messages import Job
from gtpsearch.indexer.jobs.pool import RayPool
from gtpsearch.indexer.outputs import PROXY_VIDEO_FILE
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import failed_analyses
from gtpsearch.query import Searcher
from tests.helpers import GTPSEARCH, addresses_in, clock_video, descendants, run, ticks, wait_for


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def start_indexing(*arguments):
    return subprocess.Popen(
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        ["env", "--default-signal=INT", GTPSEARCH, "index", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_the_guard_keeps_credentials_and_drops_the_users_own_ray(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    with pytest.raises(RuntimeError, match="guarded_environment"):
        require_guard()
    environment = guarded_environment(tmp_path)
    assert "RAY_ADDRESS" not in environment
    assert environment["AWS_ACCESS_KEY_ID"] == "dummy"
    monkeypatch.setattr(os, "environ", environment)
    require_guard()


@pytest.mark.parametrize(("load_per_core", "niceness"), [(1.5, None), (8, "0")])
def test_workers_give_way_unless_they_would_starve(tmp_path, monkeypatch, load_per_core, niceness):
    monkeypatch.setattr(psutil, "getloadavg", lambda: [load_per_core * os.cpu_count()] * 3)
    assert guarded_environment(tmp_path).get("RAY_worker_niceness") == niceness


@pytest.mark.slow
def test_indexing_and_querying_stay_on_loopback_and_out_of_the_home_folder(
    tmp_path, program, sample_store
):
    from huggingface_hub.constants import HF_HOME

    clock_video(tmp_path / "in/good.mp4", ticks(2))
    (tmp_path / "in/bad.mp4").write_text("not a video")
    (home := tmp_path / "home").mkdir()
    done = run(
        *("-f", "--seccomp-bpf", "-o", tmp_path / "trace"),
        *("-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"),
        *("sh", "-c", '"$0" index "$1" && "$0" query --all "a clock"', GTPSEARCH, tmp_path / "in"),
        program=program("strace"),
        env=os.environ | {"HOME": str(home), "HF_HOME": HF_HOME},
        timeout=300,  # strace ends only when every process has.
    )
    assert "Indexed 1 file; 0 unchanged, 1 skipped." in done.stdout
    assert "bad.mp4: not a video file" in done.stderr
    assert "100%" in done.stderr

    trace = (tmp_path / "trace").read_text(errors="replace")
    found = addresses_in(trace)
    assert len(found) > 10
    assert {address for address in found if not ipaddress.ip_address(address).is_loopback} == set()
    assert "htons(53)" not in trace  # No name was looked up either.
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_a_host_program_is_left_as_it_was(tmp_path, sample_store):
    environment, children = dict(os.environ), psutil.Process().children(recursive=True)
    assert index(clock_video(tmp_path / "a.mp4", ticks(2))).indexed == 1
    assert dict(os.environ) == environment
    assert "ray" not in sys.modules
    assert psutil.Process().children(recursive=True) == children


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sent", "once_running", "status"),
    [
        (signal.SIGINT, "gcs_server", 130),
        (signal.SIGINT, "ray::video_task", 130),
        (signal.SIGTERM, "ray::video_task", 143),
        (signal.SIGKILL, "ray::video_task", -9),
    ],
)
def test_no_process_is_left_behind(tmp_path, sample_store, sent, once_running, status):
    command = start_indexing(clock_video(tmp_path / "long.mp4", ticks(1200, 1), rate=1))
    wait_for(lambda: descendants(command.pid, once_running))
    started = descendants(command.pid, "")
    home = Path(descendants(command.pid, "jobs.driver")[0].cmdline()[-1])
    os.killpg(command.pid, sent)  # As a terminal does.
    _, errors = command.communicate(timeout=60)
    assert command.returncode == status
    assert "Traceback" not in errors
    if sent == signal.SIGKILL:
        wait_for(lambda: not any(map(is_alive, started)), 30)
    assert [process for process in started if is_alive(process)] == []
    assert not home.exists()


@pytest.mark.slow
def test_a_slow_start_is_waited_for_and_announced(tmp_path, sample_store, monkeypatch, caplog):
    """Ray's agents never get to run. Left to itself, Ray aborts after 15 s of that."""
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "if any(word.endswith(('/agent.py', '/agent/main.py')) for word in sys.orig_argv):\n"
        f"    open(r'{tmp_path}/starved', 'a').close()\n"
        "    time.sleep(600)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr("gtpsearch.indexer.jobs.pool._SECONDS_BEFORE_NOTICE", 0.01)
    assert index(clock_video(tmp_path / "a.mp4", ticks(2))).indexed == 1
    assert (tmp_path / "starved").exists()
    assert "Ray is slow to start" in caplog.text


def decoder_of(command, name):
    def holding():
        for process in descendants(command.pid, "ray::"):
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(file.path.endswith(name) for file in process.open_files()):
                    return process
        return None

    return wait_for(holding)


@pytest.mark.slow
def test_a_decoder_that_crashes_or_hangs_fails_only_its_file(tmp_path, sample_store):
    clock_video(tmp_path / "in/crashes.mp4", ticks(1200, 1), rate=1)
    clock_video(tmp_path / "in/hangs.mp4", ticks(1202, 1), rate=1)
    clock_video(tmp_path / "in/works.mp4", ticks(2))
    command = start_indexing(tmp_path / "in", "--stall-seconds", "15")
    (hung := decoder_of(command, "hangs.mp4")).suspend()
    for _ in range(2):  # It gets a second chance.
        (crashed := decoder_of(command, "crashes.mp4")).kill()
        wait_for(lambda: not is_alive(crashed))
    output, errors = command.communicate(timeout=180)
    assert command.returncode == 0
    assert "crashes.mp4: the decoder crashed" in errors
    assert "hangs.mp4: the decoder made no progress for 15 s" in errors
    assert "Indexed 1 file; 0 unchanged, 2 skipped." in output
    assert not is_alive(hung)


@pytest.mark.slow
def test_queries_work_during_indexing_and_a_killed_run_resumes(tmp_path, sample_store, corpus):
    store = shutil.copytree(sample_store, tmp_path / "default-store")
    run("prune", corpus / "photos")
    long = clock_video(tmp_path / "long.mp4", ticks(1200, 1), rate=1)

    def found(searcher):
        return [one for one in searcher.search("an astronaut", all=True) if one.path != long]

    with Searcher(store) as searcher:
        assert len(found(searcher)) == 3
        command = start_indexing(corpus, long)
        wait_for(lambda: len(found(searcher)) == 4)
        assert "Another process is indexing" in run("index", corpus, status=1).stderr
        command.kill()
        command.communicate()
        report = index(corpus)  # The kill may have come between the passes.
        assert (report.unchanged, report.indexed) in ((3, 1), (4, 0))
        with Searcher(sample_store) as undisturbed:
            answers = [found(searcher), found(undisturbed)]
    for ours, theirs in zip(*answers, strict=True):
        assert (ours.id, ours.score) == (theirs.id, pytest.approx(theirs.score))
    assert not (store / ".gtpsearch-staging").exists()


@pytest.mark.slow
def test_no_room_for_a_proxy_stops_the_run_and_blames_no_file(tmp_path, sample_store, monkeypatch):
    submit = RayPool.submit

    def submit_to_a_full_disk(self, request):
        if isinstance(request, Job):
            (tmp_path / "disk").mkdir()
            request.folder.parent.mkdir(parents=True)
            request.folder.symlink_to(tmp_path / "disk")
            (request.folder / PROXY_VIDEO_FILE).symlink_to("/dev/full")
        submit(self, request)

    monkeypatch.setattr(RayPool, "submit", submit_to_a_full_disk)
    with pytest.raises(GtpSearchError, match=r"Indexing stopped: .*No space left on device"):
        index(clock_video(tmp_path / "a.mp4", ticks(2)))
    with Store(None) as store:
        assert (store.videos(), store.failures()) == ({}, {})


@pytest.mark.slow
def test_a_bug_in_a_worker_comes_back_with_its_traceback(
    tmp_path, sample_store, monkeypatch, caplog
):
    monkeypatch.setattr(Stills, "__init__", lambda self, exact: None)  # It arrives unfinished.
    (skipped,) = index(clock_video(tmp_path / "a.mp4", ticks(2))).skipped
    assert "a bug in gtpsearch (AttributeError" in skipped.reason
    assert re.search(r'stills.py", line \d+, in compute', caplog.text)
    with Store(None) as store:
        assert (store.failures(), failed_analyses(store)) == ({}, [])
