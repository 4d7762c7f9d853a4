"""Every `gtpsearch` command and flag that the docs name exists, in running text too."""

import functools
import re

import pytest
from typer.main import get_command

from gtpsearch.integrations.cli import app
from tests.docs.pages import PAGES, calls_in, examples, inline_code

# Flags of other programs, where the docs give them without the program's name.
FOREIGN = {
    *("--name", "--region"),  # aws-sigv4-proxy
    *("--build-arg", "--cpus", "--cpuset-cpus", "--gpus", "--shm-size"),  # docker
}


@functools.cache
def root():
    return get_command(app)


def flags_of(command):
    inner = getattr(command, "commands", {}).values()
    own = (flag for one in command.params for flag in (*one.opts, *one.secondary_opts))
    return {"--help", *own}.union(*map(flags_of, inner))


def unknown_in(words):
    """`words` come after `gtpsearch`."""
    command, words = root(), list(words)
    while hasattr(command, "commands") and words and re.fullmatch("[a-z-]+", words[0]):
        if words[0] in command.commands:
            command = command.commands[words.pop(0)]
        elif words[0].startswith("-") or command.name == "eval":  # `eval` also takes files.
            break
        else:
            return {words[0]}
    flags = {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)}
    return flags - flags_of(command)


def unknown_names(markdown):
    unknown = set()
    commands = [one.text for one in examples(markdown) if one.language == "sh"]
    calls = [call for command in commands for call in calls_in(command)]
    for first, *rest in calls + [code.split() for code in inline_code(markdown) if code]:
        if first.rpartition("/")[2] == "gtpsearch":
            unknown |= unknown_in(rest)
        elif first in root().commands:
            unknown |= unknown_in([first, *rest])
        elif re.match("--[a-z]", first):
            unknown |= unknown_in([first, *rest]) - FOREIGN
    return unknown


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_exist(page):
    assert not unknown_names(PAGES[page].read_text())


def test_no_foreign_flag_is_stale():
    named = {
        word
        for page in PAGES.values()
        for code in inline_code(page.read_text())
        if code.startswith("--")
        for word in code.split()
    }
    assert named - flags_of(root()) >= FOREIGN


@pytest.mark.parametrize(
    ("markdown", "name"),
    [
        ("Run `gtpsearch serach`.", "serach"),
        ("Run `gtpsearch collections\nsort Trip`.", "sort"),
        ("Add `--momentz`.", "--momentz"),
        ("Run `status --watch`.", "--watch"),
        ("1. Run:\n\n   ```sh\n   A=1 gtpsearch query \\\n     a --quick=1\n   ```", "--quick"),
    ],
)
def test_a_wrong_name_is_noticed(markdown, name):
    assert unknown_names(markdown) == {name}
