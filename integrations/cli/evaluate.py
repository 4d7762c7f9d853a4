"""`gtpsearch eval`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from gtpsearch.gtp.errors import InputError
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
from gtpsearch.integrations.display import counted

if TYPE_CHECKING:
    from gtpsearch.gtp.metrics import Estimate
    from gtpsearch.gtp.moment_evaluation import AnnotatedScores, MomentScores
    from gtpsearch.gtp.network.head import Head
    from gtpsearch.query.labelled import Labelled
    from gtpsearch.query.ranking_evaluation import RankingScores


def command(
    labels: LabelsArgument,
    head: Annotated[str, typer.Option(metavar="FILE", help="The head to score.")] = "shipped",
    videos: VideosOption = None,
    store: LabelsStoreOption = None,
    captions: CaptionsOption = 4,
    as_json: JsonOption = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Score thumbnails and ranking on labelled videos, beside baselines.

    Lines whose split is "train" are left out.
    """
    from gtpsearch.gtp.label_files import read_labels

    files = {
        file: held_out
        for file, rows in read_labels(labels, captions, videos).items()
        if (held_out := [label for label in rows if label.split != "train"])
    }
    if not files:
        raise InputError('There is nothing to score: no label is left whose split is not "train".')

    from gtpsearch.gtp.devices import resolve_device
    from gtpsearch.gtp.head_file import load_head
    from gtpsearch.indexer.store import head_file
    from gtpsearch.query.labelled import load_labelled

    loaded = load_head(head_file(head), resolve_device(device.value))
    for file, rows in files.items():
        if rows[0].video is None:
            tell("Without --videos, the head sees nothing but each clip's position.")
        with progress_bar() as update:
            labelled = load_labelled(rows, store, update, device.value)
        if not (parts := list(_parts(loaded, labelled))):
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
    head: "Head", labelled: "Labelled"
) -> Iterator[tuple[str, int, Mapping[str, object], Callable[[], None]]]:
    """Each table's name, its number of sentences, its figures, and how to show them."""
    from gtpsearch.gtp.moment_evaluation import evaluate_annotated, evaluate_moments, plain_reels
    from gtpsearch.query.ranking_evaluation import evaluate_ranking

    timed = [moment for moment in labelled.moments if not moment.thumbnails]
    for part, moments in {"moments": timed, "reels": plain_reels(labelled.scenes)}.items():
        if moments:
            scores = evaluate_moments(head, moments)
            yield part, len(moments), scores, partial(_show_moments, scores)
    if annotated := [moment for moment in labelled.moments if moment.thumbnails]:
        agreed = evaluate_annotated(head, annotated)
        figures = {"consistency": agreed.consistency, **agreed.methods}
        yield "annotated", len(annotated), figures, partial(_show_annotated, agreed)
    if (videos := len(labelled.videos)) >= 2:
        ranked = evaluate_ranking(labelled.searches, labelled.videos)
        shown = partial(_show_ranking, ranked, videos)
        yield "ranking", len(labelled.searches), {"videos": videos, **vars(ranked)}, shown


def _show_annotated(scores: "AnnotatedScores") -> None:
    show_table(
        ["Method", "Precision", "Recall", "F1", "IoU"],
        (
            [method, *(_interval(estimate, ".3f") for estimate in row.values())]
            for method, row in scores.methods.items()
        ),
    )
    if scores.consistency:
        show(f"The annotators' consistency: {_interval(scores.consistency, '.3f')}")


def _show_moments(scores: Mapping[str, "MomentScores"]) -> None:
    from gtpsearch.gtp.moment_evaluation import HEAD

    def lead(estimate: "Estimate") -> str:
        return _interval(estimate, "+.3f") + (" tie" if estimate.low <= 0 <= estimate.high else "")

    show_table(
        ["Method", "Moment F1", "Holds a right clip", "Picks", "Head's lead in F1"],
        (
            [
                method,
                _interval(row.f1, ".3f"),
                _interval(row.holds_right_clip, ".3f"),
                f"{row.mean_picks:.1f}",
                "" if method == HEAD else lead(row.head_lead),
            ]
            for method, row in scores.items()
        ),
    )


def _show_ranking(scores: "RankingScores", videos: int) -> None:
    from gtpsearch.query.ranking_evaluation import SMALL_STORE_VIDEOS

    show_table(
        [f"Among {videos:,} videos", "R@1", "R@5", "R@10"],
        (
            [method, *(_interval(recall, ".1%") for recall in row.values())]
            for method, row in scores.recall.items()
        ),
    )
    few = f"{SMALL_STORE_VIDEOS} other videos"
    shares = {
        "Right videos dropped": scores.right_videos_dropped,
        "Absent queries rejected, among all other videos": scores.absent_rejected,
        f"Absent queries rejected, among {few}": scores.absent_rejected_in_small_store,
    }
    show_table(["Cut-off", ""], ([name, _interval(s, ".1%")] for name, s in shares.items()))


def _interval(estimate: "Estimate", style: str) -> str:
    return f"{estimate.mean:{style}} [{estimate.low:{style}}, {estimate.high:{style}}]"
