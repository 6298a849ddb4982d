"""Every way in which an experiment can end, found by pushing weights forward layer by layer."""

import time
from collections.abc import Iterator
from functools import partial
from math import comb, lgamma, log
from typing import NamedTuple

import numpy as np

from askbandit.evaluation.nature import Rates, nature_of
from askbandit.evaluation.push import Walk, next_row, push
from askbandit.exact.layout import Layer, block_ends, blocks_after, pitch
from askbandit.exact.size import usable_memory
from askbandit.machine.jit import kernel
from askbandit.machine.lanes import LANES
from askbandit.machine.threads import Progress, Tally, apart, thread_pool
from askbandit.model.arrays import Bools, Floats, Ints
from askbandit.model.errors import InputError, TooLargeError
from askbandit.model.problem import Problem
from askbandit.policies.player import Player, call_loop
from askbandit.policies.state import State, with_own_counts

MAX_HORIZON = 900  # A weight can reach 2 to the power of the horizon.
MAX_STATES = 10**10
_SHARES = 8  # Fixed, so that sums round alike for any number of threads.
_LEAST_SHARE = 1 << 15


class Endings(NamedTuple):
    """The counts by (ending, arm) with which an experiment can end, and each ending's weight."""

    successes: Ints
    trials: Ints
    weights: Floats

    def part(self, chosen: slice | Bools) -> "Endings":
        return Endings(self.successes[chosen], self.trials[chosen], self.weights[chosen])


def refuse_large(problem: Problem) -> None:
    """Raise `TooLargeError` unless a forward pass fits."""
    arms, horizon = len(problem.belief), problem.horizon
    if horizon > MAX_HORIZON:
        raise TooLargeError(f"exact evaluation stops at a horizon of {MAX_HORIZON}")
    digits = (lgamma(horizon + 2 * arms + 1) - lgamma(horizon + 1) - lgamma(2 * arms + 1)) / log(10)
    if digits > log(MAX_STATES, 10):
        raise TooLargeError(f"there are over 10^{int(digits)} states, past the limit of 10^10")
    endings, blocks = comb(horizon + 2 * arms - 1, horizon), comb(horizon + arms - 1, horizon)
    memory = 16 * (_places(arms, horizon) + blocks * (arms + 2)) + endings * (16 * arms + 128)
    if memory > usable_memory():
        raise TooLargeError(f"its states need {memory / 1e9:,.1f} GB, which this machine lacks")


def too_slow(patience: float) -> TooLargeError:
    return TooLargeError(f"it might take over {patience / 60:.0f} minutes")


def forward(
    player: Player, rates: Rates, workers: int | None, progress: Progress, patience: float
) -> tuple[Endings, Floats]:
    """The endings, and each pull's expected successes at `rates`, or under the belief.

    It gives up with `TooLargeError` if, at its pace, the rest would take over `patience` seconds.
    """
    problem, manner = player.problem, player.manner
    arms, nature = len(problem.belief), nature_of(problem, rates)
    walkers = [_walker(player) for _ in range(_SHARES)]
    layers, earned = _layers(arms, problem.horizon), np.zeros(problem.horizon)
    layer, tally = next(layers), Tally(progress, comb(problem.horizon - 1 + 2 * arms, 2 * arms))
    layer.values[0], step = 1, partial(call_loop, push, [player.formula])
    with thread_pool(workers) as pool:
        for t, after in enumerate(layers):
            began = time.perf_counter()
            for shares in _rounds(layer):
                tasks = [
                    pool.submit(step, state, manner, nature, walk, t, blocks, layer, after)
                    for (state, walk), blocks in zip(walkers, shares, strict=False)
                ]
                earned[t] += sum(task.result() for task in tasks)
            states, took = comb(t + 2 * arms - 1, t), time.perf_counter() - began
            tally.add(states)
            if took > 1 and t > arms and took / states * (tally.total - tally.done) > patience:
                raise too_slow(patience)
            layer = after
    fresh = np.random.default_rng(0).bit_generator.state
    if any(state.rng.bit_generator.state != fresh for state, _ in walkers):
        raise InputError("a policy that draws random numbers must set needs_past = True")
    count = np.count_nonzero(layer.values)
    successes, trials = np.empty((2, count, arms), np.int64)
    endings = Endings(successes, trials, np.empty(count))
    _list_endings(layer, endings)
    return endings, earned


def _walker(player: Player) -> tuple[State, Walk]:
    state, arms = player.new_state(np.random.default_rng(0)), len(player.problem.belief)
    state.weighted[:] = np.nan  # It depends on the path, so reading it must not pass unnoticed.
    wins, child, failed, stride = apart(np.zeros((4, arms), np.int64))
    chances, means = apart(np.zeros((2, arms)))
    return state, Walk(with_own_counts(state), chances, means, wins, child, failed, stride)


def _places(arms: int, pulls: int) -> int:
    """At least the places in a layer: its states, and the padding of each row."""
    return comb(pulls + 2 * arms - 1, pulls) + (LANES - 1) * comb(pulls + 2 * arms - 2, pulls)


def _layers(arms: int, horizon: int) -> Iterator[Layer]:
    """Blank layers, from no pull to the last, in two arrays that take turns."""
    arrays = [np.empty(_places(arms, horizon)) for _ in range(2)]
    for pulls in range(horizon + 1):
        samples = blocks_after(arms, pulls, 0, 1)
        ends = block_ends(samples)
        values = arrays[pulls % 2][: ends[-1]]
        values.fill(0)
        yield Layer(samples, ends[:-1], values)


def _rounds(layer: Layer) -> Iterator[list[Ints]]:
    """Shares of blocks that have no child in common: arm 0's samples differ by two or more."""
    shares, first = min(len(layer.values) // _LEAST_SHARE, _SHARES), layer.samples[:, 0]
    if shares < 2:
        yield [np.arange(len(first))]
        return
    for parity in 0, 1:
        owner = np.where(first % 2 == parity, first // 2 % shares, -1)
        yield [np.flatnonzero(owner == share) for share in range(shares)]


@kernel
def _list_endings(layer: Layer, endings: Endings) -> None:
    wins, found = np.zeros(layer.samples.shape[1], np.int64), 0
    for block in range(len(layer.samples)):
        samples, row = layer.samples[block], layer.start[block]
        while True:
            for wins[0] in range(samples[0] + 1):
                if layer.values[row + wins[0]]:
                    endings.weights[found] = layer.values[row + wins[0]]
                    for arm in range(len(wins)):
                        endings.successes[found, arm] = wins[arm]
                        endings.trials[found, arm] = samples[arm]
                    found += 1
            row += pitch(samples[0])
            if not next_row(samples, wins):
                break
