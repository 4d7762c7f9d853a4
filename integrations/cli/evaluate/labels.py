"""`gtpsearch eval`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.cli.evaluate.words import score_words
from gtpsearch.integrations.cli.options import (
    CaptionsOption,
    Device,
    DeviceOption,
    JsonOption,
    LabelsArgument,
    LabelsStoreOption,
    VideosOption,
)
from gtpsearch.integrations.cli.terminal import progress_bar, show, show_json, show_table, tell
from gtpsearch.integrations.reports.display import counted, interval

if TYPE_CHECKING:
    from gtpsearch.gtp.head.runner import HeadRunner
    from gtpsearch.gtp.training.evaluation import AnnotatedScores, MomentScores
    from gtpsearch.gtp.training.metrics import Estimate
    from gtpsearch.query.evaluation.labelled import Labelled
    from gtpsearch.query.evaluation.searches import Evaluator, RankingScores


def command(
    labels: LabelsArgument,
    head: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help='The head to score: a file, or "shipped" for the one in the package.',
        ),
    ] = "shipped",
    videos: VideosOption = None,
    store: LabelsStoreOption = None,
    captions: CaptionsOption = 4,
    as_json: JsonOption = False,
    device: DeviceOption = Device.auto,
    words: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Instead, score the short searches in this file, one on each line, against all "
            "the captioned videos.",
        ),
    ] = None,
) -> None:
    """Score thumbnails and ranking on labelled videos, beside baselines.

    Lines whose split is "train" are left out.
    """
    from gtpsearch.gtp.training.labels.files import read_labels

    read = read_labels(labels, captions, videos)
    if words is not None:
        rows = [label for rows in read.values() for label in rows]
        score_words(words, rows, head, store, device.value, as_json=as_json)
        return
    files = {
        file: held_out
        for file, rows in read.items()
        if (held_out := [label for label in rows if label.split != "train"])
    }
    if not files:
        raise InputError('There is nothing to score: no label is left whose split is not "train".')

    from gtpsearch.gtp.head.file import head_path
    from gtpsearch.gtp.head.selection import open_head
    from gtpsearch.gtp.runtimes.devices import resolve_device, usable_cores
    from gtpsearch.query.evaluation.labelled import load_labelled
    from gtpsearch.query.evaluation.searches import evaluating

    runner = open_head(head_path(head), resolve_device(device.value), usable_cores())
    for file, rows in files.items():
        if rows[0].video is None:
            tell("Without --videos, the head sees nothing but each clip's position.")
        with progress_bar() as update, ExitStack() as stack:
            labelled, evaluator = load_labelled(rows, store, update, device.value), None
            if labelled.searches:
                evaluator = stack.enter_context(evaluating(labelled, head, device.value, update))
            parts = list(_parts(runner, labelled, evaluator))
        if not parts:
            raise InputError(
                f"{file} has nothing to score. It needs a timed sentence, or captions or queries "
                "for at least two videos of different sources."
            )
        for part, sentences, figures, show_part in parts:
            if as_json:
                show_json({"labels": file, "part": part, "sentences": sentences, **figures})
            else:
                show(f"{file}: {part}, {counted(sentences, 'sentence')}")
                show_part()
                show("")
    if not as_json:
        show("In brackets: 95% bootstrap intervals over videos. A lead that spans zero is a tie.")


def _parts(
    head: "HeadRunner", labelled: "Labelled", evaluator: "Evaluator | None"
) -> Iterator[tuple[str, int, Mapping[str, object], Callable[[], None]]]:
    """Each table's name, its number of sentences, its figures, and how to show them."""
    from gtpsearch.gtp.training.evaluation import evaluate_annotated, evaluate_moments, plain_reels

    pick = evaluator.pick if evaluator else None
    timed = [moment for moment in labelled.moments if not moment.thumbnails]
    for part, moments in {"moments": timed, "reels": plain_reels(labelled.scenes)}.items():
        if moments:
            scores = evaluate_moments(head, moments, pick)
            yield part, len(moments), scores, partial(_show_moments, scores)
    if annotated := [moment for moment in labelled.moments if moment.thumbnails]:
        agreed = evaluate_annotated(head, annotated, pick)
        figures = {"consistency": agreed.consistency, **agreed.methods}
        yield "annotated", len(annotated), figures, partial(_show_annotated, agreed)
    if evaluator and (videos := len(labelled.videos)) >= 2:
        ranked = evaluator.ranking()
        shown = partial(_show_ranking, ranked, videos)
        yield "ranking", len(labelled.searches), {"videos": videos, **vars(ranked)}, shown


def _show_annotated(scores: "AnnotatedScores") -> None:
    show_table(
        ["Method", "Precision", "Recall", "F1", "IoU"],
        (
            [method, *(interval(estimate, ".3f") for estimate in row.values())]
            for method, row in scores.methods.items()
        ),
    )
    if scores.consistency:
        show(f"The annotators' consistency: {interval(scores.consistency, '.3f')}")


def _show_moments(scores: Mapping[str, "MomentScores"]) -> None:
    from gtpsearch.gtp.training.evaluation import HEAD

    def lead(estimate: "Estimate") -> str:
        return interval(estimate, "+.3f") + (" tie" if estimate.low <= 0 <= estimate.high else "")

    show_table(
        ["Method", "Moment F1", "Holds a right clip", "Picks", "Head's lead in F1"],
        (
            [
                method,
                interval(row.f1, ".3f"),
                interval(row.holds_right_clip, ".3f"),
                f"{row.mean_picks:.1f}",
                "" if method == HEAD else lead(row.head_lead),
            ]
            for method, row in scores.items()
        ),
    )


def _show_ranking(scores: "RankingScores", videos: int) -> None:
    from gtpsearch.query.evaluation.searches import SMALL_STORE_VIDEOS

    show_table(
        [f"Among {videos:,} videos", "R@1", "R@5", "R@10"],
        (
            [method, *(interval(recall, ".1%") for recall in row.values())]
            for method, row in scores.recall.items()
        ),
    )
    few = f"{SMALL_STORE_VIDEOS} other videos"
    shares = {
        "Right videos dropped": scores.right_videos_dropped,
        "Absent queries rejected, among all other videos": scores.absent_rejected,
        f"Absent queries rejected, among {few}": scores.absent_rejected_in_small_store,
    }
    show_table(["Cut-off", ""], ([name, interval(s, ".1%")] for name, s in shares.items()))
