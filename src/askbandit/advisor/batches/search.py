"""The batch rule: the split that an outlook values most, by trading pulls between arms."""

from math import ceil

import numpy as np

from askbandit.advisor.batches.outlook import CELLS, Outlook, curve_after
from askbandit.machine.jit import inline, kernel, lean
from askbandit.model.arrays import Floats, Ints

_CLOSE = 1e-12  # A smaller relative gain is rounding.


@lean
def least_pulls(floor: float, size: int, arms: int) -> int:
    """What a floor gives each arm of a batch. A short last batch gives what it can."""
    return min(ceil(floor * size * (1 - 1e-14)), size // arms)


@kernel
def best_split(outlook: Outlook, size: int, least: int) -> Ints:
    """Move `step` pulls from one arm to another while that pays, for ever smaller steps.

    A few samples may teach nothing where many would, so the climb has two starts: an equal split,
    which wins a tie, and all to the highest mean.
    """
    alpha, beta, arms, leader = outlook.alpha, outlook.beta, len(outlook.alpha), 0
    splits, free = np.empty((2, arms), np.int64), size - arms * least
    for arm in range(arms):
        splits[0, arm], splits[1, arm] = size // arms + (arm < size % arms), least
        leader = arm if alpha[arm] * beta[leader] > alpha[leader] * beta[arm] else leader
    splits[1, leader] += free
    work, best, chosen = np.empty((3, arms, CELLS)), 0.0, 0
    for start in range(2):
        split, step, value, giver, taker = splits[start], free, -1.0, 0, 0
        while step:
            traded = split_value(outlook, split, work)
            if giver != taker and traded <= value * (1 + _CLOSE):
                split[giver], split[taker] = split[giver] + step, split[taker] - step
            else:
                value = traded
                giver, taker = _best_trade(outlook, split, step, least, size, work)
                if giver != taker:
                    split[giver], split[taker] = split[giver] - step, split[taker] + step
                    continue
            step, giver = (step + 1) // 2 if step > 1 else 0, taker
        if value > best * (1 + _CLOSE):
            best, chosen = value, start
    return splits[chosen, :]


@lean
def split_value(outlook: Outlook, split: Ints, work: Floats) -> float:
    """The expected successes with this split, less an amount that is the same for every split.

    It leaves each arm's curve in `work[0]`, and in `work[1]` the weights times the others' curves.
    """
    curves, rivals, product, value = work[0], work[1], work[2, 0], 0.0
    for arm in range(len(split)):
        curve_after(outlook, arm, split[arm], curves[arm])
        value += split[arm] * outlook.alpha[arm] / (outlook.alpha[arm] + outlook.beta[arm])
        for cell in range(CELLS):
            rivals[arm, cell] = (
                rivals[arm - 1, cell] * curves[arm - 1, cell] if arm else outlook.weights[cell]
            )
    for cell in range(CELLS):
        product[cell] = 1.0
    for arm in range(len(split) - 1, -1, -1):
        for cell in range(CELLS):
            rivals[arm, cell] *= product[cell]
            product[cell] *= curves[arm, cell]
    for cell in range(CELLS):
        value += outlook.weights[cell] * (1 - product[cell])
    return value


@inline
def _best_trade(
    outlook: Outlook, split: Ints, step: int, least: int, most: int, work: Floats
) -> tuple[int, int]:
    """The giver and the taker whose changes, each valued alone, add up to most. Alike if none."""
    best = most_given = most_taken = -np.inf
    giver = taker = best_giver = best_taker = 0
    for arm in range(len(split)):
        given = taken = -np.inf
        for more in range(-step, step + 1, 2 * step):
            if least <= split[arm] + more <= most:
                curve_after(outlook, arm, split[arm] + more, work[2, 0])
                change = more * outlook.alpha[arm] / (outlook.alpha[arm] + outlook.beta[arm])
                for cell in range(CELLS):
                    change += (work[0, arm, cell] - work[2, 0, cell]) * work[1, arm, cell]
                given, taken = (change, taken) if more < 0 else (given, change)
        if given + most_taken > best:
            best, giver, taker = given + most_taken, arm, best_taker
        if taken + most_given > best:
            best, giver, taker = taken + most_given, best_giver, arm
        if given > most_given:
            most_given, best_giver = given, arm
        if taken > most_taken:
            most_taken, best_taker = taken, arm
    return giver, taker
