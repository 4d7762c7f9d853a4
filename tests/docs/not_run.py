"""The examples that cannot run inside a test, and what is checked instead.

A check is given the page's text, since a command may use what an earlier one there has made.
"""

import ast
import functools
import os
import re
import sys

import yaml
from packaging.requirements import Requirement

from scripts import demo_steps
from tests.docs.pages import calls_in
from tests.helpers import PROJECT, ROOT, run

# A pattern for the start of the command, and why it is not run.
NOT_RUN = {
    r"pip (install|uninstall|wheel) ": "It changes packages. test_install.py installs ours.",
    r"python3 -m venv |\. \S+/bin/activate$": "Nothing is installed, so no environment is made.",
    r"scripts/demo\b": "It installs packages, and writes into the checkout.",
    r"(\w+=\S+ )?scripts/(test|lint)\b": "It is what runs these tests, or runs beside them.",
    r"docker ": "It needs a container engine. tests/deploy runs the images' commands.",
    r"sudo ": "It changes the system. tests/deploy runs the unit's command.",
    r"python -m (benchmarks\.gpu|unittest \S+test_cuda)$": "It needs a GPU.",
    r"python -m benchmarks\.(fitting\.|make_)": "It refits what we ship, mostly on data sets.",
}

_PROJECT = PROJECT["project"]
_OTHER_PACKAGES = {"faiss-gpu"}


def is_listed(example):
    return example.language == "sh" and any(re.match(start, example.text) for start in NOT_RUN)


def check(command, page=""):
    for program, *arguments in calls_in(command):
        if program.startswith("scripts/"):
            assert os.access(ROOT / program, os.X_OK), f"There is no program {program}"
            _paths_exist(arguments)
        else:
            _CHECKS[program](page, *arguments)


def _pip(page, action, *arguments):
    """`pip install --dry-run` takes seconds, and would only warn of a wrong extra."""
    known = {Requirement(line).name for line in _PROJECT["dependencies"]} | _OTHER_PACKAGES
    takes_value, words, packages = _pip_options(action), iter(arguments), []
    for word in words:
        if not word.startswith("-"):
            packages.append(word)
            continue
        assert word in takes_value, f"pip has no {word}"
        value = next(words) if takes_value[word] else None
        if word == "-r":
            assert f"> {value}" in page or (ROOT / value).is_file(), f"Nothing writes {value}"
    for package in packages:
        name, _, extras = package.rstrip("]").partition("[")
        assert name in {".", *known}, f"{name} is neither the project nor one of its packages"
        for extra in filter(None, extras.split(",")):
            assert extra in _PROJECT["optional-dependencies"], f"There is no extra {extra}"


@functools.cache
def _pip_options(action):
    text = run("-m", "pip", action, "--help", program=sys.executable).stdout
    lines = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)( <)?", text, re.M)
    return {flag: bool(value) for flags, value in lines for flag in flags.split(", ")}


def _python(page, option, module, *arguments):
    assert option == "-m"
    if module == "venv":
        assert f". {arguments[-1]}/bin/activate" in page, "It is never activated."
        return
    if module == "unittest":
        module, *arguments = arguments
    path = ROOT / f"{module.replace('.', '/')}.py"
    assert path.is_file(), f"There is no module {module}"
    least = most = 0
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef) and node.name == "main":
            least, most = len(node.args.args) - len(node.args.defaults), len(node.args.args)
    assert least <= len(arguments) <= most, f"{module} takes {least} to {most} arguments"
    _paths_exist(arguments)


def _activate(page, script):
    folder = script.removesuffix("/bin/activate")
    is_made = folder == str(demo_steps._ENVIRONMENT) or f"-m venv {folder}\n" in page
    assert is_made, f"Nothing makes {folder}"


def _docker(page, action, *arguments):
    _paths_exist(arguments)
    if action == "run":
        built = re.findall(r"docker build .*-t (\S+)", page)
        assert set(built) & set(arguments), "It runs no image that the page builds."
    elif action == "compose" and "run" in arguments:
        services = yaml.safe_load((ROOT / arguments[1]).read_text())["services"]
        assert arguments[-1] in services, f"There is no service {arguments[-1]}"


def _systemctl(page, action, *arguments):
    for unit in (word for word in arguments if not word.startswith("-")):
        _paths_exist([f"deploy/{unit}.service"])


def _useradd(page, *arguments):
    unit = (ROOT / "deploy/gtpsearch.service").read_text()
    assert f"\nUser={arguments[-1]}\n" in unit, "The unit runs as another user."


def _paths_exist(arguments):
    for argument in arguments:
        if re.match(r"[a-z]+/", argument):
            assert (ROOT / argument.partition("::")[0]).exists(), f"There is no file {argument}"


_CHECKS = {
    "pip": _pip,
    "python": _python,
    "python3": _python,
    ".": _activate,
    "docker": _docker,
    "systemctl": _systemctl,
    "useradd": _useradd,
    "cp": lambda page, *arguments: _paths_exist(arguments),
}
