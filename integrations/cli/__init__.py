"""The `gtpsearch` command. Each command imports what it needs when it runs, so help is quick."""

import io
import logging
import os
import signal
import sys

import typer

from gtpsearch.gtp.errors import GtpSearchError
from gtpsearch.integrations.cli import evaluate, index, proxy, prune, query, serve, status, train
from gtpsearch.integrations.cli.terminal import NoticeHandler, tell

app = typer.Typer(
    help="Search videos with a sentence. Each result gets a moving thumbnail of that sentence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("index")(index.command)
app.command("query")(query.command)
app.command("status")(status.command)
app.command("prune")(prune.command)
app.command("proxy")(proxy.command)
app.command("serve")(serve.command)
app.command("train")(train.command)
app.command("eval")(evaluate.command)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a name's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("gtpsearch")
    logger.addHandler(NoticeHandler())
    logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except (GtpSearchError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(1)
