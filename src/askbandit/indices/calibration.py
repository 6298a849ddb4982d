"""A table of discounted indices at once.

Beliefs that lie whole samples apart are states of one arm, so one sweep at a known rate gives the
gain of them all. The gain is convex in the rate. So over a grid of rates, a tangent's root lies
below the index, and the root of the secant through a change of sign lies above it.
"""

from concurrent.futures import Executor
from math import ceil, sqrt

import numpy as np

from askbandit.indices.stopping import Future, gain_over
from askbandit.machine.jit import kernel
from askbandit.model.arrays import Bools, Floats, Ints

_FINENESS = 16  # Rates for each √tolerance. The bracket narrows with their square.
_RATES_A_TASK = 64
_MOST_ROWS = 1000


def calibrate(
    alphas: Floats,
    betas: Floats,
    future: Future,
    tolerance: float,
    pool: Executor,
    indices: Floats,
    unsettled: Bools,
) -> None:
    """If the beliefs are such a table, raise `indices` and settle those that are close enough."""
    steps = ceil(_FINENESS / sqrt(tolerance))
    if len(alphas) < steps:
        return
    wins, samples = alphas - alphas.min(), (alphas - alphas.min()) + (betas - betas.min())
    if samples.max() >= _MOST_ROWS or (wins % 1).any() or (samples % 1).any():
        return
    deeper = Future(
        np.full(len(future.worth) + int(samples.max()), future.worth[0]), future.discount
    )
    terms = alphas.min(), betas.min(), deeper, tolerance / 4, samples.astype(int), wins.astype(int)
    rates, ceilings = np.linspace(0, 1, steps + 1), np.ones(len(alphas))
    parts = (rates[first : first + _RATES_A_TASK + 1] for first in range(0, steps, _RATES_A_TASK))
    for below, above in pool.map(lambda part: _bracket(*terms, part), parts):
        np.maximum(indices, below, out=indices)
        np.minimum(ceilings, above, out=ceilings)
    unsettled[:] = ceilings - indices > tolerance / 2


@kernel
def _bracket(
    alpha: float,
    beta: float,
    future: Future,
    error: float,
    samples: Ints,
    wins: Ints,
    rates: Floats,
) -> tuple[Floats, Floats]:
    """Bounds on the index after each of these samples and wins, from the rising `rates`."""
    below, above, before = np.zeros(len(wins)), np.ones(len(wins)), np.zeros(len(wins))
    rows = np.full((2, samples.max() + 1, samples.max() + 1), np.nan)
    for rate in rates:
        gain_over(alpha, beta, rate, future, error, rows)
        for i in range(len(wins)):
            gain, rows[0, samples[i], wins[i]] = rows[0, samples[i], wins[i]], np.nan
            if gain > 0:
                below[i] = rate + gain / rows[1, samples[i], wins[i]]
            elif gain <= 0 < before[i]:
                above[i] = rate - (rates[1] - rates[0]) * gain / (gain - before[i])
            before[i] = gain
    return below, above
