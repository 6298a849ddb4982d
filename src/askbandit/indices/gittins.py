"""Gittins indices, finite-horizon and discounted."""

from math import ceil, log
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from askbandit.indices.calibration import calibrate
from askbandit.indices.stopping import Future, gain_over
from askbandit.machine.jit import kernel
from askbandit.machine.threads import Progress, Tally, no_progress, thread_pool
from askbandit.model import limits
from askbandit.model.arrays import Bools, Floats
from askbandit.model.errors import InputError

MAX_HORIZON = 10**6
MAX_DISCOUNT = 0.9999
_TASK = 2e6  # States in a task for one thread, roughly.
_USUAL_STEPS = 12  # Only the progress bar relies on this.


@overload
def gittins_index(
    alpha: float,
    beta: float,
    *,
    horizon: int | None = None,
    discount: float | None = None,
    tolerance: float = 1e-6,
    progress: Progress = no_progress,
) -> float: ...
@overload
def gittins_index(
    alpha: ArrayLike,
    beta: ArrayLike,
    *,
    horizon: int | None = None,
    discount: float | None = None,
    tolerance: float = 1e-6,
    progress: Progress = no_progress,
) -> Floats: ...
def gittins_index(
    alpha: ArrayLike,
    beta: ArrayLike,
    *,
    horizon: int | None = None,
    discount: float | None = None,
    tolerance: float = 1e-6,
    progress: Progress = no_progress,
) -> float | Floats:
    """The least known rate that is as good as an arm with belief Beta(α, β).

    Give either `horizon`, the pulls left, or `discount`, the weight of each pull relative to the
    one before. `alpha` and `beta` may be arrays, which broadcast. Every result is within
    `tolerance` of the true index.

    >>> round(gittins_index(3, 2, horizon=2), 6)
    0.625
    """
    tolerance = limits.real(tolerance, "the tolerance", 1e-10, 0.1)
    future = _future(horizon, discount, tolerance)
    alphas, betas = _parameters(alpha, beta)
    shape, alphas, betas = alphas.shape, alphas.flatten(), betas.flatten()
    indices = alphas / (alphas + betas)
    unsettled = np.ones(len(indices), np.bool_)
    arms_a_task = max(1, int(_TASK / len(future.worth) ** 1.5))

    def improve(first: int) -> None:
        part = slice(first, first + arms_a_task)
        _improve(alphas[part], betas[part], future, tolerance, indices[part], unsettled[part])

    with thread_pool(None) as pool:
        if future.discount < 1:
            calibrate(alphas, betas, future, tolerance, pool, indices, unsettled)
        tally = Tally(progress, _USUAL_STEPS * len(indices))
        while unsettled.any():  # One step at a time, so that Ctrl-C is heard.
            for _ in pool.map(improve, range(0, len(indices), arms_a_task)):
                tally.add(min(arms_a_task, len(indices)))
    return indices.reshape(shape) if shape else float(indices[0])


@kernel
def short_horizon_index(alpha: float, beta: float, horizon: int) -> float:
    """The finite-horizon index to 1e-10, for a caller that is itself a kernel."""
    future = Future(np.arange(horizon, 0, -1).astype(np.float64), 1.0)
    rate = alpha / (alpha + beta)
    while True:
        gain, pulls = gain_over(alpha, beta, rate, future, 1e-11, np.empty((2, 0, 0)))
        rate += max(gain, 0) / pulls
        if gain <= 1e-11:
            return rate


def _future(horizon: int | None, discount: float | None, tolerance: float) -> Future:
    if (horizon is None) == (discount is None):
        raise InputError("give either a horizon or a discount")
    if discount is None:
        pulls = limits.whole(horizon, "the horizon of an index", 1, MAX_HORIZON)
        return Future(np.arange(pulls, 0, -1, dtype=float), 1.0)
    discount = limits.real(discount, "the discount", 0, MAX_DISCOUNT)
    # Learning nothing after `depth` pulls forgoes at most γ^depth / (4(1 − γ)).
    depth = ceil(log(tolerance * (1 - discount)) / log(discount)) if discount else 0
    return Future(np.full(depth + 1, 1 / (1 - discount)), discount)


def _parameters(alpha: ArrayLike, beta: ArrayLike) -> tuple[Floats, Floats]:
    try:
        alphas, betas = np.broadcast_arrays(np.asarray(alpha, float), np.asarray(beta, float))
    except (TypeError, ValueError, OverflowError):
        raise InputError("α and β must be numbers, or arrays of matching shapes") from None
    for name, values in (("α", alphas), ("β", betas)):
        for extreme in (values.min(initial=1), values.max(initial=1)):
            limits.real(float(extreme), name, limits.MIN_PARAMETER, limits.MAX_PARAMETER)
    return alphas, betas


@kernel
def _improve(
    alphas: Floats,
    betas: Floats,
    future: Future,
    tolerance: float,
    rates: Floats,
    unsettled: Bools,
) -> None:
    """Take one Newton step towards the rate at which an arm's gain is zero.

    The gain is convex in the rate, with slope −E[pulls] ≤ −1. So steps from below never
    overshoot, and the index is at most the gain above the rate.
    """
    no_rows = np.empty((2, 0, 0))
    for arm in range(len(rates)):
        if unsettled[arm]:
            gain, pulls = gain_over(
                alphas[arm], betas[arm], rates[arm], future, tolerance / 4, no_rows
            )
            better = rates[arm] + max(gain, 0) / pulls
            unsettled[arm] = gain > tolerance / 2 and better > rates[arm]
            rates[arm] = better
