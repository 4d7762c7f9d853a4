"""The `gtpsearch` command. Each command imports what it needs when it runs, so help is quick."""

import io
import logging
import os
import signal
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from gtpsearch.gtp.errors import GtpSearchError
from gtpsearch.integrations.cli import (
    collections,
    index,
    labels,
    machine,
    mcp,
    prune,
    serve,
    status,
    summarize,
    train,
)
from gtpsearch.integrations.cli.evaluate import labels as eval_labels
from gtpsearch.integrations.cli.evaluate import summary as eval_summary
from gtpsearch.integrations.cli.plugin import explain, proxy
from gtpsearch.integrations.cli.query import command as query
from gtpsearch.integrations.cli.terminal import NoticeHandler, tell

app = typer.Typer(
    help="Search videos with a sentence. Each result gets a moving thumbnail of that sentence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(machine.options)
app.command("index")(index.command)
app.command("query")(query.command)
app.command("summarize")(summarize.command)
app.command("status")(status.command)
app.command("prune")(prune.command)
app.command("proxy")(proxy.command)
app.command("explain")(explain.command)
app.command("serve")(serve.command)
app.command("mcp")(mcp.command)
app.add_typer(collections.app, name="collections")
app.add_typer(labels.app, name="labels")
app.command("train")(train.command)


class _EvalGroup(TyperGroup):
    """`eval FILE` is short for `eval labels FILE`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["labels", *args])


eval_app = typer.Typer(
    cls=_EvalGroup,
    help="Score thumbnails and ranking (`eval LABELS...`), or summaries.",
    no_args_is_help=True,
)
eval_app.command("labels")(eval_labels.command)
eval_app.command("summary")(eval_summary.command)
app.add_typer(eval_app, name="eval")


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a name's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("gtpsearch")
    logger.addHandler(NoticeHandler())
    logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(windows_expand_args="--exclude" not in sys.argv)  # It would expand a quoted pattern.
    except (GtpSearchError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(1)
