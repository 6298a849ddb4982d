"""Policies that pull the arm with the largest Gittins index."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from askbandit.indices.gittins import MAX_DISCOUNT, short_horizon_index
from askbandit.indices.table import index_table, look_up
from askbandit.machine.jit import kernel
from askbandit.model.arrays import Floats
from askbandit.model.problem import Problem
from askbandit.policies.planning import MODES, planning_horizon
from askbandit.policies.policy import Policy
from askbandit.policies.state import State

_EXACT = 60  # Up to this horizon, indices are solved as they are needed.


class _Indexed(Policy):
    @staticmethod
    @kernel
    def scores(state: State, t: int, out: Floats) -> None:
        horizon = planning_horizon(state, t)
        for arm in range(len(out)):
            if len(state.table):
                out[arm] = look_up(state.table, state.alpha[arm], state.beta[arm], horizon)
            else:
                out[arm] = short_horizon_index(state.alpha[arm], state.beta[arm], horizon)


@dataclass(frozen=True)
class FhGittins(_Indexed):
    """The finite-horizon index at `h` pulls, or without `h` at the pulls left."""

    h: int | None = field(default=None, metadata={"range": (1, 10**7), "whole": True})
    mode: str = field(default="constant", metadata=MODES)

    def prepare(self, problem: Problem) -> tuple[Floats, Floats]:
        horizon = int(self.h or problem.horizon)
        table = index_table(problem, horizon) if horizon > _EXACT else np.zeros(0)
        return np.array([horizon, self.h is None or self.mode == "dynamic"], float), table


@dataclass(frozen=True)
class Gittins(_Indexed):
    """The discounted index (Gittins and Jones 1974)."""

    discount: float = field(default=0.99, metadata={"range": (0.01, MAX_DISCOUNT)})

    def prepare(self, problem: Problem) -> tuple[Floats, Floats]:
        horizon = ceil(16 / (1 - self.discount))  # Later pulls weigh under 10⁻⁶ of the whole.
        return np.array([horizon, 0], float), index_table(problem, horizon, self.discount)
