"""`gtpsearch eval summary`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from gtpsearch.gtp.runtimes.packages import require
from gtpsearch.integrations.cli.options import JsonOption
from gtpsearch.integrations.cli.terminal import progress_bar, show, show_json, show_table, tell

if TYPE_CHECKING:
    from gtpsearch.gtp.summary.evaluation import QueryScores
    from gtpsearch.gtp.summary.tagged import TaggedVideo


def command(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER",
            help="A folder with the tags of each video's shots, and people's summaries of it.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Also write new queries, reference (oracle) summaries and a plot of the metric "
            "here.",
        ),
    ] = None,
    min_shots: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="N",
            help="A concept counts as present in a video if at least this many shots show it.",
        ),
    ] = 20,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The random seed.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Score summaries by matching their shots' tags, and make queries and oracle summaries."""
    import numpy as np

    from gtpsearch.gtp.summary import evaluation
    from gtpsearch.gtp.summary.tagged import read_tagged

    if out is not None:
        require("matplotlib", "The plot of --out")
    videos, random = read_tagged(folder), np.random.default_rng(seed)
    asked = [(video, query) for video in videos for query in video.queries]
    scored = []
    with progress_bar() as update:
        for video, query in asked:
            scored.append(evaluation.score_query(video, query, video.queries[query], random))
            update("Scoring", len(scored), len(asked))
    if not asked:
        tell("There are tags but no summaries to score. --out writes queries to ask people.")
    _show_scores(scored, as_json)
    if out is None:
        return
    out.mkdir(parents=True, exist_ok=True)
    _write_queries(videos, min_shots, seed, out / "queries.jsonl")
    oracles = [
        {"video": video.name, "query": ", ".join(query), "shots": [n + 1 for n in one.oracle]}
        for (video, query), one in zip(asked, scored, strict=True)
        if one.oracle
    ]
    if oracles:
        _write_lines(oracles, out / "oracles.jsonl")
        evaluation.plot_responses(evaluation.responses(videos, random), out / "metric.png")
    tell(f"Wrote queries{', oracles and the plot' if oracles else ''} to {out.absolute()}.")


def _show_scores(scored: Sequence["QueryScores"], as_json: bool) -> None:
    from gtpsearch.gtp.summary.evaluation import mean_scores

    comparisons, shares = defaultdict(list), defaultdict(list)
    for one in scored:
        for name, value in one.comparisons.items():
            comparisons[name].append(value)
        for kind, share in one.on_topic.items():
            shares[kind].append(share)
    means = {name: mean_scores(values) for name, values in comparisons.items()}
    on_topic = {kind: fmean(values) for kind, values in shares.items()}
    if as_json:
        rows = {name: asdict(mean) for name, mean in means.items()}
        show_json({"queries": len(scored), "comparisons": rows, "shows_a_concept": on_topic})
    elif scored:
        show_table(
            ["Comparison", "Queries", "Precision", "Recall", "F1"],
            (
                [name, len(comparisons[name]), *(f"{100 * x:.2f}" for x in astuple(mean))]
                for name, mean in means.items()
            ),
        )
        show("")
        shown = ([kind, f"{share:.0%}"] for kind, share in on_topic.items())
        show_table(["Summary", "Shots that show a query concept"], shown)


def _write_queries(videos: Sequence["TaggedVideo"], min_shots: int, seed: int, path: Path) -> None:
    import numpy as np

    from gtpsearch.gtp.summary.queries import QUERIES, draw_queries

    rows = []
    for video in videos:
        drawn = draw_queries(video.tags, min_shots, np.random.default_rng(seed))
        for scenario, pairs in drawn.items():
            if len(pairs) < QUERIES[scenario]:
                tell(
                    f'{video.name} allows {len(pairs)} of {QUERIES[scenario]} "{scenario}" queries.'
                )
            for pair in pairs:
                query = ", ".join(video.concepts[n] for n in pair)
                rows.append({"video": video.name, "scenario": scenario, "query": query})
    _write_lines(rows, path)


def _write_lines(rows: Sequence[object], path: Path) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
