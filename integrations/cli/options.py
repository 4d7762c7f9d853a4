"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


DeviceOption = Annotated[
    Device, typer.Option(help="Where the models run. auto uses a GPU if there is one.")
]
StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="DIR",
        help="The store's folder or postgresql:// URL. Default: GTPSEARCH_STORE, then your data "
        "folder.",
    ),
]
LabelsArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="LABELS...",
        help="Files of labels, or folders of them: JSON Lines, or the GTP paper's .txt.",
    ),
]
VideosOption = Annotated[
    Path | None,
    typer.Option(
        "--videos",
        metavar="DIR",
        help="For labels in the paper's format: the folder with their videos. Without it, only "
        "the clips' positions in time are used.",
    ),
]
LabelsStoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="DIR",
        help="Where the labelled videos are indexed. Default: a store in the cache, so that they "
        "stay out of your searches.",
    ),
]
OpenOption = Annotated[bool, typer.Option("--open", help="Open the page in a browser.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
CaptionsOption = Annotated[
    int,
    typer.Option(
        "--captions", min=1, metavar="N", help="How many of each video's captions to use."
    ),
]
HostOption = Annotated[
    str, typer.Option("--host", metavar="ADDRESS", help="The address to listen on.")
]
PortOption = Annotated[
    int, typer.Option("--port", min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
]
