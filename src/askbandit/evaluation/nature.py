"""The chances of outcomes, at given true rates or under the belief."""

from typing import NamedTuple

import numpy as np

from askbandit.model.arrays import Floats
from askbandit.model.problem import Problem

Rates = tuple[float, ...] | None
"""The true rates, or None where they are drawn from the belief."""


class Nature(NamedTuple):
    """By (arm, trials, successes): the chance of such outcomes in one order; of a success."""

    likelihood: Floats
    mean: Floats


def nature_of(problem: Problem, rates: Rates) -> Nature:
    alpha, beta = problem.belief.alpha[:, None, None], problem.belief.beta[:, None, None]
    trials, wins = np.ogrid[: problem.horizon + 1, : problem.horizon + 1]
    mean = (alpha + wins) / (alpha + beta + trials)
    miss = (beta + np.maximum(trials - wins, 0)) / (alpha + beta + trials)
    if rates is not None:
        mean[:], miss[:] = np.reshape(rates, (-1, 1, 1)), 1 - np.reshape(rates, (-1, 1, 1))
    likelihood = np.zeros_like(mean)
    likelihood[:, 0, 0] = 1
    for n in range(problem.horizon):  # All the successes first, and then the failures.
        likelihood[:, n + 1, : n + 1] = likelihood[:, n, : n + 1] * miss[:, n, : n + 1]
        likelihood[:, n + 1, n + 1] = likelihood[:, n, n] * mean[:, n, n]
    return Nature(likelihood, mean)
