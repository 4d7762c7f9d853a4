"""The GTP paper's comparisons, as one table: python -m benchmarks.paper DATA WORK

Finished runs are kept in WORK, so repeating the command resumes it.
"""

import sys
from pathlib import Path

from benchmarks.paper import table
from benchmarks.paper.ablations import ablations
from benchmarks.paper.baselines import BASELINES
from benchmarks.paper.data import Method, read_data
from gtpsearch.gtp.training.evaluation import COSINE, RANDOM, SMOOTHED, baseline_picks


def untrained(name: str) -> Method:
    return lambda scenes, seed: lambda moments: baseline_picks(moments, seed)[name]


def main(folder: Path, work: Path) -> None:
    data, scores = read_data(folder), {}
    simple = {name: untrained(name) for name in (RANDOM, COSINE, SMOOTHED)}
    for name, method in (simple | ablations(work) | BASELINES).items():
        scores[name] = table.score(name, method, data, work)
        print(f"Scored {name}.", file=sys.stderr)
    print(table.markdown(scores, data))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
