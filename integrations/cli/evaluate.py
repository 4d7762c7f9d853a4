"""`gtpsearch eval`."""

from collections.abc import Mapping
from dataclasses import asdict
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
)
from gtpsearch.integrations.cli.terminal import progress_bar, show, show_json, show_table
from gtpsearch.integrations.display import counted

if TYPE_CHECKING:
    from gtpsearch.gtp.metrics import Estimate
    from gtpsearch.gtp.moment_evaluation import MomentScores
    from gtpsearch.query.ranking_evaluation import RankingScores


def command(
    labels: LabelsArgument,
    head: Annotated[str, typer.Option(metavar="FILE", help="The head to score.")] = "shipped",
    store: LabelsStoreOption = None,
    captions: CaptionsOption = 4,
    as_json: JsonOption = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Score thumbnails and ranking on labelled videos, beside baselines.

    Lines whose split is "train" are left out.
    """
    from gtpsearch.gtp.labels import read_labels

    files = {
        file: held_out
        for file, rows in read_labels(labels, captions).items()
        if (held_out := [label for label in rows if label.split != "train"])
    }
    if not files:
        raise InputError('Every label has the split "train", so there is nothing to score.')

    from gtpsearch.gtp.devices import resolve_device
    from gtpsearch.gtp.head_file import load_head
    from gtpsearch.gtp.moment_evaluation import evaluate_moments, plain_reels
    from gtpsearch.indexer.store import head_file
    from gtpsearch.query.labelled import load_labelled
    from gtpsearch.query.ranking_evaluation import evaluate_ranking

    loaded = load_head(head_file(head), resolve_device(device.value))
    for file, rows in files.items():
        with progress_bar() as update:
            labelled = load_labelled(rows, store, update, device.value)
        parts = {"moments": labelled.moments, "reels": plain_reels(labelled.scenes)}
        if not any(parts.values()) and len(labelled.videos) < 2:
            raise InputError(
                f"{file} has nothing to score. It needs a timed sentence, or captions or queries "
                "for at least two videos of different sources."
            )
        for part, moments in parts.items():
            if not moments:
                continue
            scores = evaluate_moments(loaded, moments)
            if as_json:
                methods = {method: asdict(row) for method, row in scores.items()}
                show_json({"labels": file, "part": part, "sentences": len(moments), **methods})
            else:
                show(f"{file}: {part}, {counted(len(moments), 'sentence')}")
                _show_moments(scores)
                show("")
        if len(labelled.videos) >= 2:
            ranked = evaluate_ranking(labelled.searches, labelled.videos)
            sentences, videos = len(labelled.searches), len(labelled.videos)
            if as_json:
                about = {"labels": file, "part": "ranking", "sentences": sentences}
                show_json({**about, "videos": videos, **asdict(ranked)})
            else:
                show(f"{file}: ranking {videos:,} videos for {sentences:,} sentences")
                _show_ranking(ranked)
                show("")
    if not as_json:
        show("In brackets: 95% bootstrap intervals over videos. A lead that spans zero is a tie.")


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


def _show_ranking(scores: "RankingScores") -> None:
    from gtpsearch.query.ranking_evaluation import SMALL_STORE_VIDEOS

    show_table(
        ["Method", "R@1", "R@5", "R@10"],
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
