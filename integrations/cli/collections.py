"""`gtpsearch collections`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.export import ENDINGS_HELP, HANDLES_HELP, Export, typed_seconds
from gtpsearch.integrations.cli.options import JsonOption, StoreOption
from gtpsearch.integrations.cli.terminal import short_path, show, show_json, show_table, tell
from gtpsearch.integrations.reports.display import command_text, counted, time_text

if TYPE_CHECKING:
    from gtpsearch.indexer.store.reader import Store
    from gtpsearch.query import Cut
    from gtpsearch.query.collections import Collection, Collections

app = typer.Typer(help="Keep cuts in named lists, and export them.", no_args_is_help=True)

Name = Annotated[
    str,
    typer.Argument(metavar="NAME", help="The collection's name. Upper or lower case is the same."),
]
Start = Annotated[str, typer.Argument(metavar="START", help="A time, as in 12.5 or 1:30.")]
End = Annotated[str, typer.Argument(metavar="END", help="The cut stops just before this time.")]
_POSITION_HELP = "A cut's number, as `show` gives it."


@app.command("list")
def list_all(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """List the collections."""
    with _opened(store) as (_, collections):
        rows = [_totals(name, _rows(collections.read(name))) for name in collections]
    if as_json:
        show_json({"collections": rows})
    elif rows:
        show_table(
            ["Name", "Cuts", "Duration", ""],
            ([r["name"], r["cuts"], time_text(r["duration"]), _missing(r)] for r in rows),
        )
    else:
        tell('There are no collections. `gtpsearch query "a dog" --collect NAME` makes one.')


@app.command("show")
def show_one(name: Name, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """List a collection's cuts."""
    with _opened(store) as (_, collections):
        collection = collections.read(name)
    rows = _rows(collection)
    if as_json:
        show_json({"name": collection.name, "cuts": rows})
    elif rows:
        show_table(["#", "Video", "Range", "Duration", "Note"], map(_cells, rows))
    else:
        tell(f'"{collection.name}" has no cuts.')


@app.command()
def add(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The collection. A new name makes one.")
    ],
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="An indexed video's path or id.")],
    start: Start,
    end: End,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Any text, kept with the cut.")] = "",
    position: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Its position in the collection. Default: last."),
    ] = None,
    store: StoreOption = None,
) -> None:
    """Add a range of a video. To add the results of a search, use `query --collect`."""
    from gtpsearch.query import Cut

    def edit(cuts: Sequence[Cut]) -> list[Cut]:
        index = len(cuts) if position is None else position - 1
        return [*cuts[:index], cut, *cuts[index:]]

    times = _times(start, end)
    with _opened(store) as (opened, collections):
        cut = Cut(opened.find_video(video).id, *times, note)
        saved = collections.change(name, edit)
    place = min(position or len(saved.cuts), len(saved.cuts))
    show(f'Added {_described(saved.cuts[place - 1])} to "{saved.name}", as cut {place}.')


@app.command()
def remove(
    name: Name,
    positions: Annotated[list[int], typer.Argument(metavar="POSITION...", help=_POSITION_HELP)],
    store: StoreOption = None,
) -> None:
    """Take cuts out, and print the commands that put them back."""
    with _opened(store) as (_, collections):
        before = collections.read(name)
        gone = {position: _cut_at(before, position) for position in sorted(positions)}
        kept = [cut for position, cut in enumerate(before.cuts, 1) if position not in gone]
        collections.replace(before.number, before.revision, before.name, kept)
    show(f'Removed {counted(len(gone), "cut")} from "{before.name}".')
    _show_undo(before.name, gone, store)


@app.command()
def move(
    name: Name,
    position: Annotated[int, typer.Argument(metavar="FROM", help=_POSITION_HELP)],
    to: Annotated[int, typer.Argument(metavar="TO", help="Its new number.")],
    store: StoreOption = None,
) -> None:
    """Move a cut to another place in its collection."""
    with _opened(store) as (_, collections):
        before = collections.read(name)
        cut, cuts = _cut_at(before, position), list(before.cuts)
        _cut_at(before, to)
        cuts.insert(to - 1, cuts.pop(position - 1))
        collections.replace(before.number, before.revision, before.name, cuts)
    show(f"Moved {_described(cut)} from {position} to {to}.")


@app.command()
def trim(
    name: Name,
    position: Annotated[int, typer.Argument(metavar="POSITION", help=_POSITION_HELP)],
    start: Start,
    end: End,
    store: StoreOption = None,
) -> None:
    """Set a cut's start and end, as times in its video. The cut may get longer."""
    times = _times(start, end)
    with _opened(store) as (_, collections):
        before = collections.read(name)
        old, cuts = _cut_at(before, position), list(before.cuts)
        cuts[position - 1] = replace(old, start=times[0], end=times[1])
        saved = collections.replace(before.number, before.revision, before.name, cuts)
    new = saved.cuts[position - 1]
    show(f"Cut {position} is now {_described(new)}. It was {_range(old.start, old.end)}.")


@app.command()
def rename(
    name: Name,
    new_name: Annotated[
        str, typer.Argument(metavar="NEW_NAME", help="A name that no other collection has.")
    ],
    store: StoreOption = None,
) -> None:
    """Give a collection another name."""
    with _opened(store) as (_, collections):
        before = collections.read(name)
        saved = collections.replace(before.number, before.revision, new_name)
    show(f'Renamed "{before.name}" to "{saved.name}".')


@app.command()
def delete(name: Name, store: StoreOption = None) -> None:
    """Delete a collection, and print the commands that make it again. No video is touched."""
    with _opened(store) as (_, collections):
        before = collections.read(name)
        del collections[before.number]
    show(f'Deleted "{before.name}", which had {counted(len(before.cuts), "cut")}.')
    if before.cuts:
        _show_undo(before.name, dict(enumerate(before.cuts, 1)), store)


@app.command()
def export(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"Where to write. {ENDINGS_HELP}")],
    handles: Annotated[str | None, typer.Option(metavar="TIME", help=HANDLES_HELP)] = None,
    store: StoreOption = None,
) -> None:
    """Write a collection as one film, as separate cuts, or as a timeline for an editor."""
    target = Export.of(file, handles)
    with _opened(store) as (opened, collections):
        collection = collections.read(name)
        target.write(opened, collection.cuts, collection.name)


@contextmanager
def _opened(place: str | None) -> Iterator[tuple["Store", "Collections"]]:
    from gtpsearch.indexer.store.reader import Store
    from gtpsearch.query.collections import Collections

    with Store(place) as store:
        yield store, Collections(store)


def _times(start: str, end: str) -> tuple[float, float]:
    times = typed_seconds(start, "START"), typed_seconds(end, "END")
    if times[0] >= times[1]:
        raise InputError(f"A cut must end after it starts, and {end} is not after {start}.")
    return times


def _cut_at(collection: "Collection", position: int) -> "Cut":
    if not 1 <= position <= len(collection.cuts):
        has = counted(len(collection.cuts), "cut")
        raise InputError(f'There is no cut {position}: "{collection.name}" has {has}, from 1 on.')
    return collection.cuts[position - 1]


def _rows(collection: "Collection") -> list[dict[str, Any]]:
    return [
        {
            "position": position,
            **{key: getattr(cut, key) for key in ("id", "path", "start", "end", "note")},
            "offline": collection.is_offline(cut),
            "pruned": collection.is_pruned(cut),
        }
        for position, cut in enumerate(collection.cuts, 1)
    ]


def _totals(name: str, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    seconds = round(sum(row["end"] - row["start"] for row in rows), 6)
    missing = {state: sum(row[state] for row in rows) for state in ("offline", "pruned")}
    return {"name": name, "cuts": len(rows), "duration": seconds, **missing}


def _missing(totals: dict[str, Any]) -> str:
    return ", ".join(f"{totals[state]} {state}" for state in ("offline", "pruned") if totals[state])


def _cells(row: dict[str, Any]) -> list[object]:
    video = short_path(row["path"]) + " (offline)" * row["offline"] + " (pruned)" * row["pruned"]
    start, end = row["start"], row["end"]
    return [row["position"], video, _range(start, end), time_text(end - start), row["note"]]


def _range(start: float, end: float) -> str:
    return f"{time_text(start, 3)}-{time_text(end, 3)}"


def _described(cut: "Cut") -> str:
    return f"{_range(cut.start, cut.end)} of {short_path(cut.path)}"


def _show_undo(name: str, cuts: Mapping[int, "Cut"], place: str | None) -> None:
    """By id, which outlasts a move. The store is not repeated, since a URL may hold a password."""
    show_table(["", ""], ([position, _described(cut)] for position, cut in cuts.items()))
    show(f"To undo it{'' if place is None else ', with the same --store'}:")
    for position, cut in cuts.items():
        options = [f"--position={position}", *[f"--note={cut.note}"] * bool(cut.note)]
        end_of_options = ["--"] * name.startswith("-")
        arguments = [name, cut.id, time_text(cut.start, 6), time_text(cut.end, 6)]
        show(
            command_text(["gtpsearch", "collections", "add", *options, *end_of_options, *arguments])
        )
