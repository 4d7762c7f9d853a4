"""Record the public surface of the installed release: python -m scripts.surface NAME

It looks only through public ways in, so it describes any version alike. A surface is a tree of
facts. A later version may add to it, and the tests hold it to all that any release had.
"""

import dataclasses
import importlib
import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Hashable, Iterator
from enum import Enum
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import httpx
from PIL import Image
from typer.main import get_command

from scripts.sample_store import STORES
from scripts.servers import GTPSEARCH, listening

RELEASES = STORES.with_name("surfaces")
PACKAGES = ("gtp", "indexer", "query", "integrations.elasticsearch")

Facts = dict[str, Any]


def python_surface() -> Facts:
    modules = (importlib.import_module(f"gtpsearch.{package}") for package in PACKAGES)
    return {m.__name__: {name: _object(getattr(m, name)) for name in m.__all__} for m in modules}


def is_public(method: Any) -> bool:
    """Some methods are for our own packages alone, and their docstrings say so."""
    return not (method.__name__.startswith("_") or (method.__doc__ or "").startswith("Not public"))


def _object(thing: Any) -> Facts:
    if not inspect.isclass(thing):
        return _arguments(thing)
    if issubclass(thing, Exception):
        return {base.__name__: "base" for base in thing.__mro__[1:]}
    methods = {
        name: _arguments(method)
        for name, method in inspect.getmembers(thing, inspect.isfunction)
        if is_public(method) or name in ("__enter__", "__exit__")
    }
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
    hashable = {"hashable": True} if issubclass(thing, Hashable) else {}
    return {**_arguments(thing), **methods, **{f.name: "field" for f in fields}, **hashable}


def _arguments(function: Callable[..., object]) -> Facts:
    facts, required = {}, []
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        position = f"{place}, " if one.kind is one.POSITIONAL_OR_KEYWORD else ""
        if one.default is one.empty:
            required.append(one.name)
            facts[one.name] = f"{position}required"
        else:
            facts[one.name] = position + (
                "function" if callable(one.default) else repr(one.default)
            )
    return {"arguments": facts, "needs": " ".join(required)}


def command_surface() -> Facts:
    (script,) = entry_points(group="console_scripts", name="gtpsearch")
    return dict(_commands(get_command(importlib.import_module(script.module).app), "gtpsearch"))


def _commands(command: Any, name: str) -> Iterator[tuple[str, Facts]]:
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")
    facts: Facts = {"needs": " ".join(one.opts[0] for one in command.params if one.required)}
    for place, one in enumerate(command.params):
        choices = type(one.default) if isinstance(one.default, Enum) else ()
        for flag in one.opts if one.param_type_name == "option" else [f"argument {place}"]:
            facts[flag] = {
                "default": str(one.default),
                "takes": "many" if one.multiple or one.nargs < 0 else "one",
                **{choice.value: "choice" for choice in choices},
            }
    yield name, facts


def _keys(value: object) -> Any:
    """JSON with each value replaced by its type, and each list by its fullest item."""
    if isinstance(value, dict):
        return {key: _keys(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return {"item": max(map(_keys, value), key=lambda keys: len(str(keys)))} if value else {}
    return {type(None): {}, bool: "boolean", str: "text"}.get(type(value), "number")


def output_surface(store: Path, sources: Path) -> Facts:
    """The keys of what commands print with --json, and of what the hook adds."""
    from gtpsearch.integrations.elasticsearch import Hook

    def printed(*arguments: object) -> list[Any]:
        command = [str(part) for part in (GTPSEARCH, *arguments, "--store", store)]
        lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
        return [json.loads(line) for line in lines]

    (found,) = printed("query", "four corners", "--explain", "--json")
    first = found["results"][0]
    with Hook("_id", store=store, budget_seconds=60) as hook:
        response = hook.enrich({"hits": {"hits": [{"_id": first["path"]}]}}, sentence="a square")
    answers = {
        "query": found,
        "status": printed("status", "--json"),
        "summarize": printed("summarize", first["id"], "square", "--json"),
        "labels export": printed("labels", "export"),
        "hook": response,
    }
    shapes, triangle = str(sources / "shapes.mp4"), str(sources / "triangle.mp4")
    rows = [
        {"video": shapes, "query": "a blue square", "start": 4, "end": 8},
        {"video": shapes, "query": "a red disc", "thumbnails": {"first": [0], "second": [0, 2]}},
        {"video": triangle, "query": "a green triangle"},
        *({"video": video, "captions": ["a shape"]} for video in (shapes, triangle)),
    ]
    (labels := store.with_name("labels.jsonl")).write_text("\n".join(map(json.dumps, rows)))
    answers |= {f"eval, {row['part']}": row for row in printed("eval", labels, "--json")}
    return _keys(answers)


def http_surface(store: Path) -> Facts:
    """Each route with its parameters and JSON, as the server describes them, and as it answers."""
    with listening("serve", "--store", store) as (url, _):
        client = httpx.Client(base_url=f"{url}/api/v1", timeout=60)
        api = client.get("openapi.json").json()
        found = client.get("search", params={"query": "four corners", "explain": True}).json()
        Image.new("RGB", (8, 8)).save(picture := store.with_name("picture.png"))
        video = found["results"][0]["id"]
        answers = {
            "search": found,
            "mistake": client.get("search").json(),
            "images": client.post("images", content=picture.read_bytes()).json(),
            "summaries": client.post(f"videos/{video}/summaries", json={"query": "square"}).json(),
            "video": client.get(f"videos/{video}").json(),
            **{name: client.get(name).json() for name in ("status", "folders", "tasks", "health")},
            "queue": client.get("queue", params={"annotator": "fourth"}).json(),
        }
    routes = {
        f"{method.upper()} {path}": _route(route, api["components"]["schemas"])
        for path, methods in api["paths"].items()
        for method, route in methods.items()
    }
    return {"routes": routes, "answers": _keys(answers)}


def _route(route: Facts, schemas: Facts) -> Facts:
    parameters = route.get("parameters", [])
    sent = route.get("requestBody", {}).get("content", {}).get("application/json")
    body = schemas[sent["schema"]["$ref"].rpartition("/")[2]] if sent else {}
    needs = [*(one["name"] for one in parameters if one["required"]), *body.get("required", [])]
    return {
        "needs": " ".join(sorted(needs)),
        "parameters": {one["name"]: repr(one["schema"].get("default")) for one in parameters},
        "body": dict.fromkeys(body.get("properties", ()), "key"),
        "status": min(route["responses"]),
    }


def running_surface(work: Path) -> Facts:
    """What can only be seen by running, with the backbone, on the first release's store."""
    store = shutil.copytree(STORES / "v1-full", work / "store")
    return {
        "http": http_surface(store),
        "output": output_surface(store, STORES / "v1-full-sources"),
    }


def lost(then: Any, now: Any, path: str = "") -> Iterator[str]:
    """The facts of an earlier surface that no longer hold."""
    if not isinstance(then, dict):
        yield from [] if _holds(then, now, path) else [f"{path}: was {then!r}, is {now!r}"]
        return
    for key, inner in then.items():
        if isinstance(now, dict) and key in now:
            yield from lost(inner, now[key], f"{path}/{key}")
        else:
            yield f"{path}/{key}: is gone"


def _holds(then: Any, now: Any, path: str) -> bool:
    """What was required may become optional."""
    if path.endswith("/needs"):
        return set(now.split()) <= set(then.split())
    if isinstance(then, str) and then.endswith("required"):
        return str(now).startswith(then.removesuffix("required"))
    return bool(then == now)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        surface = {"python": python_surface(), "commands": command_surface()}
        surface |= running_surface(Path(folder))
    RELEASES.mkdir(exist_ok=True)
    with (RELEASES / f"{sys.argv[1]}.json").open("x") as file:
        print(json.dumps(surface, indent=1), file=file)
