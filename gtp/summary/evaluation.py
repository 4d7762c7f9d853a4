"""Score summaries of tagged videos, and show how the metric responds."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.summary.metric import Scores, Shots, oracle, scores
from gtpsearch.gtp.summary.tagged import Summaries, TaggedVideo

SHARES = np.linspace(0, 0.9, 10)

_RANDOM_SHARE = 0.02
_RANDOM_TRIES = 5
_MOST_RESPONSES = 60


@dataclass(frozen=True)
class QueryScores:
    """By comparison, and by kind of summary the share of its shots that show a query concept."""

    oracle: list[int]
    comparisons: dict[str, Scores]
    on_topic: dict[str, float]


def score_query(
    video: TaggedVideo, query: Sequence[str], given: Summaries, random: np.random.Generator
) -> QueryScores:
    """The reference for random and system summaries is the given oracle, or else ours."""
    tags, users = video.tags, given.users
    ours = oracle(tags, users) if users else []
    reference = [given.oracle or ours] if given.oracle or ours else []
    size = max(1, round(_RANDOM_SHARE * len(tags)))
    kinds: dict[str, Sequence[Shots]] = {
        "user": users,
        "given oracle": [given.oracle] if given.oracle else [],
        "our oracle": [ours] if ours else [],
        "random": [random.choice(len(tags), size, False).tolist() for _ in range(_RANDOM_TRIES)],
        "system": [given.system] if given.system else [],
    }
    pairs = {
        "user to user": itertools.permutations(users, 2),
        "user to given oracle": itertools.product(users, kinds["given oracle"]),
        "user to our oracle": itertools.product(users, kinds["our oracle"]),
        "our oracle to given oracle": itertools.product(kinds["our oracle"], kinds["given oracle"]),
        "random to oracle": itertools.product(kinds["random"], reference),
        "system to oracle": itertools.product(kinds["system"], reference),
        "system to user": itertools.product(kinds["system"], users),
    }
    comparisons = {
        name if query else f"general: {name}": mean_scores(found)
        for name, some in pairs.items()
        if (found := [scores(tags, *pair) for pair in some])
    }
    shows = tags[:, np.isin(video.concepts, list(query))].sum(1) > 0
    on_topic = {
        kind: float(np.mean([shows[list(shots)].mean() for shots in summaries]))
        for kind, summaries in kinds.items()
        if summaries and query
    }
    return QueryScores(ours, comparisons, on_topic)


def mean_scores(some: Sequence[Scores]) -> Scores:
    return Scores(*np.mean([astuple(one) for one in some], axis=0).tolist())


def responses(
    videos: Sequence[TaggedVideo], random: np.random.Generator
) -> dict[str, NDArray[np.float64]]:
    """Mean precision, recall and F1 (SHARES, 3) of users' spoilt summaries against themselves."""
    users = [(v.tags, user) for v in videos for given in v.queries.values() for user in given.users]

    def spoilt(replace: bool) -> Iterator[list[tuple[float, ...]]]:
        for tags, user in users[:: -(-len(users) // _MOST_RESPONSES)]:
            order = random.permutation(user).tolist()
            others = random.permutation(np.setdiff1d(np.arange(len(tags)), user)).tolist()
            yield [
                astuple(scores(tags, order[lost:] + others[: lost * replace], user))
                for lost in (round(share * len(user)) for share in SHARES)
            ]

    return {
        "removed": np.mean(list(spoilt(False)), axis=0),
        "replaced at random": np.mean(list(spoilt(True)), axis=0),
    }


def plot_responses(curves: dict[str, NDArray[np.float64]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), dpi=100, layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (name, curve) in zip(panels, curves.items(), strict=True):
        for line, label, style in zip(curve.T, ("Precision", "Recall", "F1"), "^vo", strict=True):
            axes.plot(100 * SHARES, line, marker=style, markersize=4, label=label)
        axes.set(xlabel=f"Shots {name} (%)", ylim=(0, 1.05))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Against the whole summary")
    panels[0].legend()
    figure.savefig(path)
