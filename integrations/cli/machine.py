"""What gtpsearch runs on here, for `--version` and `status`. A bug report needs all of it."""

from typing import Annotated

import typer

from gtpsearch.integrations.cli.terminal import show, show_table
from gtpsearch.integrations.reports.display import counted


def machine() -> dict[str, str]:
    """What `--device auto` would use."""
    import platform
    from importlib.metadata import version

    from gtpsearch.gtp.backbone.embedders import describe_runtime
    from gtpsearch.gtp.runtimes.devices import describe_device, resolve_device, usable_cores
    from gtpsearch.indexer.media.hardware import describe_decoder

    device = resolve_device("auto")
    system = f"{platform.system()} {platform.machine()}, {counted(usable_cores(), 'core')}"
    return {
        "version": version("gtpsearch"),
        "python": f"{platform.python_version()} on {system}",
        "runtime": describe_runtime(device),
        "device": describe_device(device),
        "decoder": describe_decoder(),
    }


def machine_rows(facts: dict[str, str]) -> list[tuple[str, str]]:
    return [(name.capitalize(), value) for name, value in facts.items()]


def _show_version(asked: bool) -> None:
    if asked:
        facts = machine()
        show(f"gtpsearch {facts.pop('version')}")
        show_table(["", ""], machine_rows(facts))
        raise typer.Exit


def options(
    _version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            help="Show the version, and the runtime, device and decoder in use.",
        ),
    ] = False,
) -> None:
    """The options that come before a command."""
