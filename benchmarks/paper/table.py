"""Score methods over three seeds. Each run is kept in a file, so that the work can be resumed."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.paper.data import Data, Method
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.training.metrics import bootstrap, moment_f1

SEEDS = (0, 1, 2)
PARTS = ("untrimmed", "reels", "validation")

Scores = dict[str, NDArray[np.float64]]
"""For each part, the F1 of each seed (rows) and sentence (columns)."""


def score(name: str, method: Method, data: Data, work: Path) -> Scores:
    runs = []
    for seed in SEEDS:
        if not (path := work / f"{name}, seed {seed}.json").exists():
            pick, run = method(data.training, seed), {}
            for part in PARTS:
                moments = getattr(data, part)
                pairs = zip(pick(moments), moments, strict=True)
                run[part] = [moment_f1(picks, moment.right) for picks, moment in pairs]
            with replacing(path) as partial:
                partial.write_text(json.dumps(run))
        runs.append(json.loads(path.read_text()))
    return {part: np.array([run[part] for run in runs]) for part in PARTS}


def markdown(scores: Mapping[str, Scores], data: Data) -> str:
    """The mean and deviation over seeds. The lead on validation is paired by sentence."""
    lines = [
        "| Method | Untrimmed | Reels | Validation | Its lead over GTP there |",
        "|---|---|---|---|---|",
    ]
    sources = [moment.source for moment in data.validation]
    for name, parts in scores.items():
        means = [parts[part].mean(1) for part in PARTS]
        cells = [f"{row.mean():.3f} ± {row.std(ddof=1):.3f}" for row in means]
        lead = bootstrap((parts["validation"] - scores["GTP"]["validation"]).mean(0), sources)
        cells.append(
            "" if name == "GTP" else f"{lead.mean:+.3f} [{lead.low:+.3f}, {lead.high:+.3f}]"
        )
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)
