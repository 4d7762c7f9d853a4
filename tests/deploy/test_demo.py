"""The demo's own logic. Nothing is installed or indexed here."""

import os
import socket
import subprocess
import sys

import pytest

from scripts import demo_steps, progress
from tests.helpers import ROOT, run


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """What the demo runs, in an empty folder."""
    ran = []

    def pretend(*command):
        ran.append(" ".join(map(str, command)))
        for folder in ("venv", "corpus.partial"):
            (tmp_path / "demo" / folder).mkdir(parents=True, exist_ok=True)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo_steps, "run_with_progress", pretend)
    monkeypatch.setattr(subprocess, "call", lambda command: pretend(*command))
    monkeypatch.setattr(os, "execv", lambda _, command: pretend(*command))
    monkeypatch.setenv("BROWSER", "true")
    return ran


def python_that_is_old(path):
    path.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.6\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("script", ["demo", "demo-plugin"])
def test_an_old_python_is_named(script, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", str(python_that_is_old(tmp_path / "python3")))
    message = run(program=ROOT / "scripts" / script, status=1).stderr
    assert "needs Python 3.11 or later" in message
    assert "is Python 3.9.6" in message


def test_a_newer_python_is_found_beside_an_old_one(tmp_path):
    python_that_is_old(tmp_path / "python3")
    (tmp_path / "python3.12").symlink_to(sys.executable)
    done = run(program=ROOT / "scripts/find-python", env={"PATH": str(tmp_path)})
    assert done.stdout == "python3.12\n"


def test_the_demo_starts_with_nothing_installed():
    done = run("-S", "-m", "scripts.demo_steps", "demo", "--help", program=sys.executable, cwd=ROOT)
    assert "--no-serve" in done.stdout


@pytest.mark.parametrize("arguments", [[], ["--open"]])
def test_it_ends_on_the_search_page(arguments, commands, capsys):
    demo_steps.main("demo", *arguments)
    *earlier, last = commands
    port = last.split()[3]
    assert last == f"demo/venv/bin/gtpsearch serve --port {port} --open"
    assert not any("--open" in command for command in earlier)
    shown = capsys.readouterr().out
    assert "[5/5]" in shown
    assert f"http://127.0.0.1:{port}\n" in shown


def test_a_second_run_installs_nothing(commands):
    demo_steps.main("demo", "--no-serve")
    assert sum("pip install" in command for command in commands) == 2
    commands.clear()
    demo_steps.main("demo", "--no-serve", "--explain")
    assert [command.split()[1] for command in commands] == ["index", "query", "query"]
    assert commands[-1].endswith("--explain")


def test_without_a_screen_it_only_gives_the_address(commands, monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    demo_steps.serve()
    assert "--open" not in commands[0]
    assert "Open this address" in capsys.readouterr().out


def test_a_port_in_use_is_passed_over():
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        assert demo_steps.free_port(taken) not in (taken, 0)
    assert demo_steps.free_port(taken) == taken


def test_a_failed_command_shows_all_its_output(capsys):
    with pytest.raises(SystemExit, match="3"):
        progress.run_with_progress("sh", "-c", "echo $((6 * 7)); echo last >&2; exit 3")
    assert "42\nlast\n" in capsys.readouterr().err


@pytest.mark.slow
def test_a_slow_command_shows_its_latest_line(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0.05)
    progress.run_with_progress("sh", "-c", "printf 'first\nlatest\n'; sleep 1")
    shown = capsys.readouterr().err
    assert "s  latest\n" in shown
    assert "first" not in shown
