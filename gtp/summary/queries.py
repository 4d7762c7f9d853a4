"""Draw queries of two concepts for a tagged video, in the paper's four scenarios."""

import itertools

import numpy as np

from gtpsearch.gtp.summary.concepts import Scenario
from gtpsearch.gtp.summary.metric import Tags

QUERIES: dict[Scenario, int] = {"together": 15, "apart": 15, "some": 15, "none": 1}

Pair = tuple[int, int]


def draw_queries(
    tags: Tags, min_shots: int, random: np.random.Generator
) -> dict[Scenario, list[Pair]]:
    """Pairs of columns of `tags`, fewer than QUERIES where the video does not have enough.

    A concept is present from `min_shots` shots on.
    """
    counts, shared = tags.sum(0), tags.T.astype(int) @ tags
    present, absent = np.flatnonzero(counts >= min_shots), np.flatnonzero(counts < min_shots)
    pairs = list(itertools.combinations(present.tolist(), 2))

    def draw(scenario: Scenario, weights: dict[Pair, float]) -> list[Pair]:
        if not weights:
            return []
        chances, choices = np.array(list(weights.values()), float), list(weights)
        count = min(QUERIES[scenario], len(choices))
        return [
            choices[n] for n in random.choice(len(choices), count, False, chances / chances.sum())
        ]

    together = draw("together", {pair: shared[pair] for pair in pairs if shared[pair]})
    apart = draw(
        "apart",
        {
            (a, b): counts[a] * counts[b] / (counts[a] + counts[b])
            for a, b in pairs
            if not shared[a, b]
        },
    )
    unused = sorted(set(present.tolist()).difference(*together, *apart)) or present.tolist()
    some = draw("some", {(a, b): counts[a] for a in unused for b in absent.tolist()})
    none = draw("none", dict.fromkeys(itertools.combinations(absent.tolist(), 2), 1))
    return {"together": together, "apart": apart, "some": some, "none": none}
