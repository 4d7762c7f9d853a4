"""Real PostgreSQL and S3, and two Ray nodes with addresses of their own."""

import os
import pickle
import shutil
import subprocess
from contextlib import ExitStack
from ipaddress import ip_address

import httpx
import psutil
import psycopg
import pytest
from s3fs import S3FileSystem

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.gtp.head.torch_head import save_head
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.damage import damage
from gtpsearch.indexer.jobs.guard import guarded_environment
from gtpsearch.indexer.outputs import SHOT_FEATURES_FILE
from gtpsearch.indexer.sources.locations import locate
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.uploads import ROWS_FILE
from gtpsearch.integrations.http.thumbnails.signing import DEFERRED, UrlSigner
from gtpsearch.query import Searcher
from scripts.cluster import BUCKET, PASSWORD, SECRET_KEY, ray_address, ray_node, storage_on
from scripts.conda import kill_tree
from scripts.network import NoNamespacesError, network
from scripts.servers import GTPSEARCH, listening
from tests.helpers import (
    SCENES,
    addresses_in,
    clock_video,
    descendants,
    frames_of,
    held,
    json_lines,
    random_head,
    run,
    srt,
    ticks,
    uploads,
    wait_for,
)


def upload(folder, address):
    for path in folder.rglob("*.*"):
        (locate(address) / path.relative_to(folder).as_posix()).write_bytes(path.read_bytes())
    return address


def test_joining_a_cluster_keeps_the_users_settings_and_forces_no_loopback(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    environment = guarded_environment(tmp_path, "127.0.0.1:1")
    assert environment == {**os.environ, "RAY_USAGE_STATS_ENABLED": "0"}


def test_our_own_workers_find_the_users_credential_files(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (credentials := tmp_path / "home/.aws/credentials").parent.mkdir(parents=True)
    credentials.touch()
    (private := tmp_path / "private").mkdir()
    assert guarded_environment(private)["HOME"] == str(private)
    assert (private / ".aws/credentials").samefile(credentials)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["index", ".", "--ray-address", "local"], "HOST:PORT"),
        (["index", ".", "--ray-address", "ray://127.0.0.1:1"], "Ray Client"),
        (["index", "s3://key:hunter2/x@bucket/videos"], "Leave credentials out"),
        (["index", "nosuch://bucket"], "Cannot use nosuch addresses"),
        (["status", "--store", "s3://bucket/store"], "--blobs"),
        (["status", "--store", "postgresql://me:hunter2@x@127.0.0.1/db"], "percent-encoded"),
    ],
)
def test_mistakes(tmp_path, arguments, message):
    errors = run(*arguments, status=1, cwd=tmp_path).stderr
    assert message in errors
    assert "hunter2" not in errors
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_library_on_s3_that_changes(bucket, library, computed):
    shutil.copy(library / "a.mp4", library / "100% [a] copy #1.mp4")
    shutil.copy(library / "a.mp4", library / "._a.mp4")
    videos = upload(library, f"{bucket}/videos")
    assert index(f"{videos}/", exclude="er").indexed == 2
    assert index(videos).unchanged == 2
    assert index(f"{videos}/a.mp4").unchanged == 1
    assert len(computed) == 2

    locate(f"{videos}/a.mp4").write_bytes(clock_video(library / "a.mp4", ticks(9)).read_bytes())
    locate(f"{videos}/deep/er/b.MKV").unlink()
    report = index(videos)
    assert (report.indexed, report.missing) == (1, 1)
    assert list(map(str, prune().files)) == [f"{videos}/deep/er/b.MKV"]
    assert held() == {"100% [a] copy #1.mp4": 3, "a.mp4": 5}
    assert prune(videos).videos == 2
    with pytest.raises(InputError, match="does not exist"):
        index(f"{bucket}/typo")


@pytest.mark.slow
def test_keys_with_two_colons(bucket, library, computed):
    files = locate(bucket).fs
    files.pipe(f"{bucket}/v::1/a::b.mp4", (library / "a.mp4").read_bytes())
    files.pipe(f"{bucket}/v::1/a::b.srt", srt((0, 1, "hello")).encode())
    report = index(bucket)
    assert (report.indexed, report.subtitles, held()) == (1, 1, {"a::b.mp4": 3})
    assert index(f"{bucket}/v::1").unchanged == 1
    sent = pickle.loads(pickle.dumps(locate(bucket) / "v::1/a::b.mp4"))
    assert sent.read_bytes() == (library / "a.mp4").read_bytes()
    assert list(map(str, prune(f"{bucket}/v::1").files)) == [f"{bucket}/v::1/a::b.mp4"]


@pytest.mark.slow
def test_a_store_on_postgresql_needs_a_place_for_its_blobs(database, bucket, library, computed):
    with pytest.raises(StoreError, match="--blobs"):
        index(library, store=database)
    index(library, store=database, blobs=bucket)
    with pytest.raises(StoreError, match="and stay there"):
        index(library, store=database, blobs=f"{bucket}/elsewhere")
    errors = run("status", "--store", database.replace(PASSWORD, "hunter2"), status=1).stderr
    assert "password authentication failed" in errors
    assert "hunter2" not in errors


@pytest.fixture
def hosts(program):
    """For the servers, for Ray's head, and for another node."""
    program("ip")
    with ExitStack() as stack:
        try:
            made = stack.enter_context(network(3))
        except NoNamespacesError as error:
            required = os.environ.get("GTPSEARCH_TEST_REQUIRE_PROGRAMS")
            (pytest.fail if required else pytest.skip)(str(error))
        yield made


@pytest.fixture
def far_storage(hosts, storage, monkeypatch):
    """On the first host, as the others reach it and as we do. S3's clients keep their endpoint."""
    with storage_on(hosts[0], storage.programs) as (inside, outside):
        monkeypatch.setenv("AWS_ENDPOINT_URL", outside.environment["AWS_ENDPOINT_URL"])
        S3FileSystem.clear_instance_cache()
        yield inside, outside
        S3FileSystem.clear_instance_cache()


@pytest.mark.slow
def test_a_nodes_link_is_cut_and_the_answers_are_those_of_a_local_run(
    hosts, far_storage, program, corpus, sample_store, tmp_path, monkeypatch
):
    """The sample footage is on S3, and two more files are on the driver's disk alone."""
    (servers, head, other), (inside, outside) = hosts, far_storage
    database, videos = outside.database_url, upload(corpus, f"s3://{BUCKET}/videos")
    clock_video(tmp_path / "mine/clock.mp4", ticks(30))
    (tmp_path / "mine/broken.mp4").write_text("not a video")

    def traced(name):
        calls = "trace=connect,sendto,sendmmsg"
        return [program("strace"), "-f", "--seccomp-bpf", "-e", calls, "-o", tmp_path / name]

    with (
        # The GPU is as Ray counts on a Mac, where torch has no CUDA.
        ray_node(head, head, inside.environment, gpus=1, under=traced("head.trace")) as first,
        ray_node(other, head, inside.environment, under=traced("other.trace")) as doomed,
    ):
        with head.entered():
            command = psutil.Popen(
                [
                    *(*traced("index.trace"), GTPSEARCH, "index", videos, tmp_path / "mine"),
                    *("--store", inside.database_url, "--blobs", f"s3://{BUCKET}/blobs"),
                    *("--ray-address", ray_address(head)),
                ],
                env=first.environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )

        def wait_for_file(name):
            wait_for(lambda: command.poll() is not None or any(doomed.folder.glob(f"gtp*/{name}")))
            assert command.poll() is None, command.stdout.read()

        try:
            # It is cut off with a quick pass in hand. Stopped, it does not tire of trying.
            wait_for_file(SHOT_FEATURES_FILE)
            other.set_reach(servers, up=False)
            wait_for_file(ROWS_FILE)
            other.set_link(up=False)
            for worker in (late := descendants(doomed.process.pid, "ray::video_task")):
                worker.suspend()
            output, _ = command.communicate(timeout=400)
        finally:
            kill_tree(command)
        assert "Indexed 5 files; 0 unchanged, 1 skipped." in output, output
        assert "broken.mp4: not a video file" in output
        assert uploads(database) == []

        # It reaches S3 first. Ray's head would tell it to stop.
        other.set_reach(head, up=False)
        other.set_reach(servers, up=True)
        other.set_link(up=True)
        for worker in late:
            worker.resume()
        wait_for(lambda: any(name.endswith(".rows") for name in uploads(database)))

        # Without shared blobs, a worker's files come back through Ray.
        with head.entered():
            options = ("--quick", "--store", tmp_path / "own", "--ray-address", ray_address(head))
            run("index", corpus / "photos", *options, env=first.environment, timeout=400)
        with Store(tmp_path / "own") as own:
            assert (len(own.videos()), damage(own, thorough=True)) == (1, [])

    for name in ("head", "other", "index"):
        trace = (tmp_path / f"{name}.trace").read_text(errors="replace")
        asked = {address for address in addresses_in(trace) if not ip_address(address).is_loopback}
        assert servers.address in asked  # So the trace would have shown any other.
        assert asked <= {host.address for host in hosts}
        assert "htons(53)" not in trace  # No name was looked up either.

    local = shutil.copytree(sample_store, tmp_path / "local")
    index(tmp_path / "mine", store=local)
    with Store(database) as shared, Store(local) as alone:
        assert damage(shared, thorough=True) == []  # Each proxy video has its rows' checksum.
        assert shared.numbers() == [1, 2, 3, 4, 5]  # None was stored twice, even for a moment.
        assert shared.blobs.proxy_video_sizes().keys() == alone.blobs.proxy_video_sizes().keys()

    # From here on there are no source files.
    locate(videos).fs.rm(locate(videos).path, recursive=True)
    shutil.rmtree(tmp_path / "mine")
    with Searcher(database) as shared, Searcher(local) as alone:
        for sentence in SCENES.values():
            ours, theirs = (s.search(sentence, all=True) for s in (shared, alone))
            assert [(r.id, r.clips) for r in ours] == [(r.id, r.clips) for r in theirs]
            assert [r.score for r in ours] == pytest.approx([r.score for r in theirs], abs=1e-5)
        movies = [s.render(ours[0], out=tmp_path / n) for s, n in ((shared, "a"), (alone, "b"))]
        assert movies[0].read_bytes() == movies[1].read_bytes()

    save_head(random_head(), tmp_path / "head")
    index([], store=database, head=tmp_path / "head")
    assert uploads(database) == []
    monkeypatch.setenv("GTPSEARCH_URL_KEY", "one key for all the nodes, long enough")
    monkeypatch.setenv("GTPSEARCH_CACHE", str(tmp_path / "first"))
    with listening("serve", "--store", database) as (first, log):
        monkeypatch.setenv("GTPSEARCH_CACHE", str(tmp_path / "second"))
        with listening("serve", "--store", database) as (second, _):
            answers = [
                httpx.get(f"{url}/api/v1/search?query=a cat", timeout=60) for url in (first, second)
            ]
            found, same = (answer.json()["results"][0] for answer in answers)
            assert found["clips"] == same["clips"]
            assert found["path"] == f"{videos}/reel.mp4"
            summary = httpx.post(
                f"{first}/api/v1/videos/{found['id']}/summaries", json={"query": "cat"}, timeout=60
            ).json()
            with Store(database) as store:
                signer = UrlSigner(store)
            deferred = signer.signed_target(found["id"] + DEFERRED + signer.sealed("a cat"), 600)
            for target in (found["urls"]["mp4"], found["proxy"], summary["url"], deferred):
                there, here = (httpx.get(url + target, timeout=60) for url in (second, first))
                assert there.content == here.content
                (tmp_path / "got.mp4").write_bytes(there.content)
                assert frames_of(tmp_path / "got.mp4")
        output += log.read_text() + answers[0].text

    queried = run("query", "a cat", "--store", database, "--json")
    assert json_lines(queried.stdout)[0]["results"][0]["path"] == f"{videos}/reel.mp4"
    output += queried.stdout + queried.stderr + run("status", "--json", "--store", database).stdout
    with psycopg.connect(database) as connection:
        for table in ("settings", "files", "failures"):
            output += str(connection.execute(f"SELECT * FROM gtpsearch.{table}").fetchall())
    assert PASSWORD not in output
    assert SECRET_KEY not in output


@pytest.mark.slow
def test_our_own_ray_reads_s3_and_a_summary_is_cut_from_there(bucket, corpus, sample_store):
    index(upload(corpus / "photos", bucket))
    (found,) = json_lines(
        run("summarize", f"{bucket}/astronaut.mp4", "--from-source", "--json").stdout
    )
    assert frames_of(found["summary"])[-1][1].shape == (270, 480, 3)
