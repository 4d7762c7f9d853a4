"""The paper's metric and oracle. A summary is a list of shots, and a shot is a set of tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Tags = NDArray[np.bool_]
"""(shots, concepts)."""
Shots = Sequence[int]
Weights = NDArray[np.float64]


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float


def scores(tags: Tags, system: Shots, reference: Shots) -> Scores:
    """By the heaviest matching of the two, where two shots weigh the IoU of their tags."""
    if not len(system) or not len(reference):
        return Scores(0, 0, 0)
    weights = _overlaps(tags[list(system)], tags[list(reference)])
    total = float(weights[linear_sum_assignment(weights, maximize=True)].sum())
    return Scores(
        total / len(system), total / len(reference), 2 * total / (len(system) + len(reference))
    )


def oracle(tags: Tags, users: Sequence[Shots]) -> list[int]:
    """From the shots that all chose, keep adding the one that most raises the sum of their F1."""
    chosen = sorted(set(users[0]).intersection(*users[1:]))
    votes = np.bincount(np.concatenate([list(set(user)) for user in users]), minlength=len(tags))
    shots = np.argsort(-votes, kind="stable")  # Of equal shots, one that people chose.
    kinds, kind_of = np.unique(tags, axis=0, return_inverse=True)
    overlaps = [_overlaps(kinds, tags[list(user)]) for user in users]
    while len(chosen) < len(tags):
        now, after = 0.0, np.zeros(len(kinds))
        for weights in overlaps:
            total, prices = _matching(weights[kind_of[chosen]])
            sizes = len(chosen) + weights.shape[1]
            now += 2 * total / sizes
            after += 2 * (total + (weights - prices).max(1).clip(0)) / (sizes + 1)
        gains = after[kind_of] - now
        gains[chosen] = -np.inf
        if gains.max() <= 1e-9:
            break
        chosen.append(int(shots[(gains[shots] >= gains.max() - 1e-12).argmax()]))
    return sorted(chosen)


def _overlaps(first: Tags, second: Tags) -> Weights:
    both = first.astype(float) @ second.T
    return both / (first.sum(1)[:, None] + second.sum(1) - both).clip(1)


def _matching(weights: Weights) -> tuple[float, Weights]:
    """The heaviest matching's weight, and what it would lose by giving up each column.

    A new row then gains its weight less that price, so no candidate needs a matching of its own.
    """
    rows, columns = linear_sum_assignment(weights, maximize=True)
    held, prices = weights[rows, columns], np.zeros(weights.shape[1])
    prices[columns] = held
    while len(rows):  # A displaced row moves to its next best column, at that column's price.
        lower = held - (weights[rows] - prices).max(1).clip(0)
        if (prices[columns] - lower).max() < 1e-12:
            break
        prices[columns] = np.minimum(prices[columns], lower)
    return float(held.sum()), prices
