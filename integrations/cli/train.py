"""`gtpsearch train`."""

from pathlib import Path
from typing import Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.runtimes.packages import require
from gtpsearch.integrations.cli.options import (
    CaptionsOption,
    Device,
    DeviceOption,
    LabelsArgument,
    LabelsStoreOption,
    VideosOption,
)
from gtpsearch.integrations.cli.terminal import progress_bar, show, tell
from gtpsearch.integrations.reports.display import counted


def command(
    labels: LabelsArgument,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The file to write the trained head to.")
    ] = Path("head.safetensors"),
    start: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="FILE",
            help='The head to start from: a file, "shipped" for the one in the package, or '
            '"scratch" for random weights.',
        ),
    ] = "shipped",
    steps: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many batches to train on.")
    ] = 500,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")
    ] = 0,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the loss and one example's graph: .png or .svg."),
    ] = None,
    videos: VideosOption = None,
    store: LabelsStoreOption = None,
    captions: CaptionsOption = 4,
    device: DeviceOption = Device.auto,
) -> None:
    """Train a head, the network that picks a thumbnail's clips, on your own labelled videos.

    Lines whose split is "val" or "test" are left out. Repeat an interrupted command to resume it.
    """
    from gtpsearch.gtp.training.labels.files import read_labels

    require("torch", "Training")
    require("matplotlib", "Training")
    if plot and plot.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"--plot is {plot}; it must end in .png or .svg.")
    rows = [
        label
        for file in read_labels(labels, captions, videos).values()
        for label in file
        if label.split in (None, "train") and (label.captions or label.interval or label.thumbnails)
    ]
    if any(label.video is None for label in rows):
        tell("Without --videos, the head learns only where in a segment people pick.")
    if not rows:
        raise InputError(
            'There is nothing to train on. Lines need "captions", or a "query" with "start" and '
            '"end" or with "thumbnails", and no split other than "train".'
        )

    from gtpsearch.gtp.head.file import head_path
    from gtpsearch.gtp.head.torch_head import load_head
    from gtpsearch.gtp.runtimes.devices import resolve_device
    from gtpsearch.gtp.training.plot import TrainingPlot
    from gtpsearch.gtp.training.trainer import Step, train
    from gtpsearch.query.evaluation.labelled import load_labelled

    first = None if start == "scratch" else load_head(head_path(start))
    if out.exists():
        load_head(out)  # Only another head is ever replaced.
    with progress_bar() as update:
        labelled = load_labelled(rows, store, update, device.value)
        tell(
            f"Training on {counted(len(labelled.moments), 'timed sentence')} and "
            f"{counted(len(labelled.scenes), 'captioned video')}."
        )
        drawing = plot and TrainingPlot(labelled.scenes, labelled.moments, steps)

        def on_step(step: Step) -> None:
            update("Training", step.done, steps)
            if drawing:
                drawing.note(step)

        train(
            labelled.scenes,
            labelled.moments,
            out,
            start=first,
            steps=steps,
            seed=seed,
            device=resolve_device(device.value),
            on_step=on_step,
        )
    if plot and drawing:
        drawing.write(plot)
        tell(f"Plot: {plot.absolute()}")
    show(
        f"Wrote {out.absolute()}. Score it with `gtpsearch eval --head`, and use it with `--head`."
    )
