"""The rule of `advise --batch`, as a policy."""

from dataclasses import dataclass, field

import numpy as np

from askbandit.advisor.batches.batching import checked_floor
from askbandit.advisor.batches.options import TABLE_SHAPE, option_table
from askbandit.advisor.batches.outlook import new_outlook
from askbandit.advisor.batches.search import best_split, least_pulls
from askbandit.machine.jit import kernel
from askbandit.model.arrays import Floats
from askbandit.model.errors import InputError
from askbandit.model.problem import Problem
from askbandit.policies.policy import Policy
from askbandit.policies.state import State

_GOAL, _END = range(2)  # The memory: the trials that an arm is to reach, and by which pull.


@dataclass(frozen=True)
class Batch(Policy):
    """Splits each batch for the most successes in all, with a share `floor` for every arm."""

    floor: float = field(default=0, metadata={"range": (0, 1)})
    needs_past = True
    memory_per_arm = 2

    def prepare(self, problem: Problem) -> tuple[Floats, Floats]:
        return np.array([checked_floor(self.floor, len(problem.belief))]), option_table().ravel()

    @staticmethod
    @kernel
    def scores(state: State, t: int, out: Floats) -> None:
        arms, memory, floor = len(out), state.memory, state.parameters[0]
        if t >= memory[0, _END]:
            if arms * least_pulls(floor, state.batch, 1) > state.batch:
                raise InputError(
                    "the batch is too small to give every arm its floor in whole pulls"
                )
            size = min(state.batch - t % state.batch, state.horizon - t)
            order, alpha, beta = np.empty(arms, np.int64), np.empty(arms), np.empty(arms)
            for arm in range(arms):  # A split favours the first of equal arms, so shuffle them.
                other = int(state.rng.random() * (arm + 1))
                order[arm] = order[other]
                order[other] = arm
            for place in range(arms):
                alpha[place], beta[place] = state.alpha[order[place]], state.beta[order[place]]
            table = state.table.reshape(TABLE_SHAPE)
            outlook = new_outlook(table, alpha, beta, size, state.horizon - t, floor)
            split = best_split(outlook, size, least_pulls(floor, size, arms))
            for place in range(arms):
                arm = order[place]
                memory[arm, _GOAL], memory[arm, _END] = state.trials[arm] + split[place], t + size
        for arm in range(arms):
            out[arm] = memory[arm, _GOAL] - state.trials[arm]
