"""Policies that plan over all arms together."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from askbandit.exact.sweep import sweep
from askbandit.exact.whole import copy_layer, rank
from askbandit.machine.jit import inline, kernel
from askbandit.machine.threads import worker_count
from askbandit.model import limits
from askbandit.model.arrays import Floats
from askbandit.model.errors import TooLargeError
from askbandit.model.problem import Problem
from askbandit.policies.policy import Policy
from askbandit.policies.state import State

MAX_OPTIMAL_ARMS = 20
MAX_OPTIMAL_STATES = 2 * 10**8
MAX_MYOPIC_MOVES = 10**6
MODES = {"choices": ("constant", "dynamic")}


@inline
def planning_horizon(state: State, t: int) -> int:
    """The first parameter is h. If the second is set, h falls by one with each pull, down to 1."""
    return max(int(state.parameters[0] - state.parameters[1] * t), 1)


class Optimal(Policy):
    """The Bayes-optimal policy. With pulls pending, it plays the nearest whole counts."""

    def prepare(self, problem: Problem) -> tuple[Floats, Floats]:
        axes = 2 * limits.whole(len(problem.belief), "the arms of optimal", 1, MAX_OPTIMAL_ARMS)
        states = comb(problem.horizon - 1 + axes, axes)
        if states > MAX_OPTIMAL_STATES:
            limit = f"{MAX_OPTIMAL_STATES:,} states"
            raise TooLargeError(f"optimal would need over {limit} here; try fh-gittins")
        values = np.zeros(states)
        if len(problem.belief) > 1:  # One arm leaves no choice, and the solver needs two.
            for step in sweep(problem, range(1), worker_count(None)):
                copy_layer(step.layer, values)
        return np.ravel(problem.belief.arms), values

    @staticmethod
    @kernel
    def scores(state: State, t: int, out: Floats) -> None:
        start, counts = state.parameters, np.empty(2 * len(out), np.int64)
        for arm in range(len(out)):
            wins = state.alpha[arm] - start[2 * arm]
            samples = round(wins + state.beta[arm] - start[2 * arm + 1])
            counts[2 * arm], counts[2 * arm + 1] = round(wins), samples - round(wins)
        for arm in range(len(out)):
            out[arm] = mean = state.alpha[arm] / (state.alpha[arm] + state.beta[arm])
            if t + 1 < state.horizon:
                for outcome, chance in ((2 * arm, mean), (2 * arm + 1, 1 - mean)):
                    counts[outcome] += 1
                    out[arm] += chance * state.table[rank(counts)]
                    counts[outcome] -= 1


@dataclass(frozen=True)
class Myopic(Policy):
    """The first pull of the best plan for the next `h` pulls (Sattarifard 2024)."""

    h: int = field(default=2, metadata={"range": (1, 1000), "whole": True})
    mode: str = field(default="constant", metadata=MODES)

    def prepare(self, problem: Problem) -> tuple[Floats, Floats]:
        """A row for each state of a plan, by depth: its counts, and then its children's rows."""
        axes, depth = 2 * len(problem.belief), int(self.h)
        if comb(depth - 1 + axes, axes) * axes > MAX_MYOPIC_MOVES:
            limit = f"{MAX_MYOPIC_MOVES:,} moves"
            raise TooLargeError(f"myopic would weigh over {limit} for each pull; lower h")
        paths = [p for n in range(depth) for p in combinations_with_replacement(range(axes), n)]
        rows = {path: row for row, path in enumerate(paths)}
        table = [
            [counts[axis] for axis in range(axes)]
            + [rows.get(tuple(sorted((*path, axis))), 0) for axis in range(axes)]
            for path, counts in zip(paths, map(Counter, paths), strict=True)
        ]
        return np.array([depth, self.mode == "dynamic"], float), np.array(table, float).ravel()

    @staticmethod
    @kernel
    def scores(state: State, t: int, out: Floats) -> None:
        axes, states = 2 * len(out), 1
        for depth in range(1, planning_horizon(state, t)):
            states = states * (depth + axes) // depth
        plan, values = state.table.reshape(-1, 2 * axes), np.zeros(len(state.table) // (2 * axes))
        for row in range(states - 1, -1, -1):  # Children past the plan's end are worth 0.
            for arm in range(len(out)):
                alpha = state.alpha[arm] + plan[row, 2 * arm]
                mean = alpha / (alpha + state.beta[arm] + plan[row, 2 * arm + 1])
                won, lost = int(plan[row, axes + 2 * arm]), int(plan[row, axes + 2 * arm + 1])
                out[arm] = mean * (1 + values[won]) + (1 - mean) * values[lost]
            values[row] = out.max()
