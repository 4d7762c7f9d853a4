"""The files in deploy/. With no container engine or systemd, their commands are run directly."""

import contextlib
import json
import re
import shlex
import subprocess
import sys
from string import Template

import httpx
import pytest
import yaml

from gtpsearch.integrations.http.defaults import PROXY_PORT, SERVE_PORT
from scripts.conda import installed, running
from scripts.servers import GTPSEARCH, listening
from tests.helpers import PROJECT, ROOT, run
from tests.integrations.elasticsearch.mocks import http_server

DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
UNIT = (DEPLOY / "gtpsearch.service").read_text()


def instructions(image, name):
    text = (DEPLOY / f"{image}.Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{name} (.*)", text, re.M)


def settings(name):
    return re.findall(rf"^{name}=(.*)", UNIT, re.M)


def variables(lines):
    return dict(pair.split("=", 1) for line in lines for pair in shlex.split(line))


def is_healthy(check, usual_port, url):
    program, flag, code = check
    assert program == "python"
    assert f":{usual_port}/" in code
    code = code.replace(f":{usual_port}/", f":{httpx.URL(url).port}/")
    return subprocess.run([sys.executable, flag, code], capture_output=True).returncode == 0


@pytest.mark.parametrize("image", ["query", "index"])
def test_a_build_is_sent_all_that_it_reads(image):
    sent = set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    copied = {line.split()[0] for line in instructions(image, "COPY") if "--from" not in line}
    folders = PROJECT["tool"]["setuptools"]["package-dir"].values()
    assert sent == {*copied, *folders, PROJECT["project"]["readme"]} - {"."}
    assert all((ROOT / name).exists() for name in sent)


@pytest.mark.parametrize(("image", "service"), [("query", "proxy"), ("index", "index")])
def test_all_that_is_written_is_on_a_volume_of_an_ordinary_user(image, service):
    assert SERVICES[service]["build"]["dockerfile"] == f"deploy/{image}.Dockerfile"
    assert instructions(image, "USER") == ["1000:1000"]
    environment = variables(instructions(image, "ENV"))
    owned = instructions(image, "RUN useradd")[0].split()
    for name, volume in [
        ("GTPSEARCH_STORE", "store"),
        ("HF_HOME", "models"),
        ("GTPSEARCH_CACHE", "cache"),
    ]:
        assert f"{volume}:{environment[name]}" in SERVICES[service]["volumes"]
        assert environment[name] in owned


def test_only_loopback_is_published():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports == [f"127.0.0.1:{PROXY_PORT}:{PROXY_PORT}"]


@pytest.mark.slow
def test_shared_memory_holds_the_object_store():
    from gtpsearch.indexer.jobs.start import _OBJECT_STORE_BYTES

    assert int(SERVICES["index"]["shm_size"].removesuffix("mb")) * 2**20 > _OBJECT_STORE_BYTES


@pytest.mark.slow
def test_the_index_service_fills_the_folder_that_the_proxy_maps_to(tmp_path):
    command = SERVICES["index"]["command"]
    assert command == json.loads(instructions("index", "CMD")[0])
    folder = SERVICES["index"]["volumes"][0]["target"]
    assert f"={folder}" in SERVICES["proxy"]["command"]
    (tmp_path / "videos").mkdir()
    run(*(tmp_path / "videos" if part == folder else part for part in command))


@pytest.mark.slow
def test_the_query_image_serves_with_a_token(monkeypatch):
    command = json.loads(instructions("query", "CMD")[0])
    check = json.loads(instructions("query", "HEALTHCHECK")[0].partition(" CMD ")[2])
    monkeypatch.setenv("GTPSEARCH_TOKEN", "a secret of this test")
    with listening(*command) as (url, _):
        assert is_healthy(check, SERVE_PORT, url)
    assert not is_healthy(check, SERVE_PORT, url)


@pytest.mark.slow
def test_the_proxy_is_healthy_while_its_upstream_answers(monkeypatch):
    proxy = SERVICES["proxy"]
    check = proxy["healthcheck"]["test"][1:]
    monkeypatch.setenv("GTPSEARCH_URL_KEY", "")
    assert "--upstream=http://opensearch:9200" in proxy["command"]
    with contextlib.ExitStack() as stack:
        # A connection that stayed open would still answer once the server has stopped.
        with http_server(lambda _: (200, {"connection": "close"}, b"")) as upstream:
            command = [re.sub("http://opensearch:9200", upstream, p) for p in proxy["command"]]
            url, _ = stack.enter_context(listening(*command))
            assert is_healthy(check, PROXY_PORT, url)
        assert not is_healthy(check, PROXY_PORT, url)


@pytest.mark.slow
def test_the_unit_serves_and_stops_with_a_status_that_it_accepts(tmp_path):
    (videos := tmp_path / "my videos").mkdir()
    environment = variables(settings("Environment")) | {"VIDEOS": videos, "PORT": 0}
    _, *arguments = settings("ExecStart")[0].split()
    command = [GTPSEARCH, *(Template(part).substitute(environment) for part in arguments)]

    def is_ready(log):
        found = re.search(r"Listening on (http://127.0.0.1:\d+)\n", log)
        return found and httpx.get(f"{found[1]}/_gtp/health", timeout=60).raise_for_status()

    with running(command, is_ready) as server:
        server.terminate()
        assert [str(server.wait(60))] == settings("SuccessExitStatus")


@pytest.mark.slow
def test_systemd_accepts_the_unit(program, tmp_path):
    unit = tmp_path / "gtpsearch.service"
    unit.write_text(UNIT.replace("/opt/gtpsearch/bin/gtpsearch", str(GTPSEARCH)))
    # A misspelt setting is only a warning.
    assert unit.name not in run("verify", unit, program=program("systemd-analyze")).stderr


@pytest.mark.slow
def test_compose_accepts_the_file(program):
    with installed(program("micromamba"), "docker-compose") as folder:
        compose = next(folder.glob("env/**/docker-compose"))
        arguments = ("--profile", "index", "config", "--format", "json")
        done = run(*arguments, program=compose, cwd=DEPLOY, env={"VIDEOS": "/srv/videos"})
    assert not done.stderr
    services = json.loads(done.stdout)["services"]
    assert services["index"]["volumes"][0]["source"] == "/srv/videos"
    assert services["proxy"]["build"]["context"] == str(ROOT)
