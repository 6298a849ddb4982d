"""A policy made ready for a problem: its formula, its tables and its first state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numba
import numpy as np

from askbandit.machine.reference import Reference
from askbandit.model.arrays import Floats
from askbandit.model.design import checked_design
from askbandit.model.errors import InputError
from askbandit.model.problem import Problem
from askbandit.policies.choice import Formula, Manner
from askbandit.policies.policy import Policy
from askbandit.policies.state import State, restart_history


@dataclass(frozen=True, eq=False)
class Player:
    """What every run of a policy on a problem shares. Threads may use it side by side."""

    policy: Policy
    problem: Problem
    formula: Formula
    manner: Manner
    parameters: Floats
    table: Floats

    def new_state(self, rng: np.random.Generator, batch: int = 1) -> State:
        """The state before the first pull."""
        belief, horizon, arms = self.problem.belief, self.problem.horizon, len(self.problem.belief)
        successes, trials = np.array(belief.counts or np.zeros((arms, 2)), float).T
        state = State(
            successes=successes.copy(),
            squares=successes.copy(),
            trials=trials.copy(),
            alpha=belief.alpha.copy(),
            beta=belief.beta.copy(),
            weighted=np.zeros(arms),
            earlier_trials=float(trials.sum()),
            horizon=horizon,
            batch=batch,
            parameters=self.parameters,
            table=self.table,
            memory=np.zeros((arms, self.policy.memory_per_arm)),
            history=np.zeros((2 * arms + horizon + 1 if self.policy.needs_history else 0, 3)),
            rng=rng,
        )
        restart_history(state)
        return state


def new_player(policy: Policy, problem: Problem) -> Player:
    """Check that the policy suits the problem, and build its tables."""
    kind = type(policy)
    formula = kind.scores or kind.probabilities
    if formula is None:
        raise InputError(f"{kind.__name__} must define scores or probabilities")
    design = checked_design(problem, policy.coin, policy.burn_in, policy.least)
    flags = (
        kind.scores is None,
        kind.choose is not None,
        kind.tries_each_first,
        kind.ignores_pending,
    )
    manner = Manner(*flags, *design)
    parameters, table = (np.ascontiguousarray(part, float) for part in policy.prepare(problem))
    return Player(policy, problem, formula, manner, parameters, table)


def formula_type(state: State, chooses: bool = False) -> Any:
    """The type of a formula, or of `choose`, in a loop that calls it with `reference(state)`.

    It is a signature alone, so one cached loop serves every policy.
    """
    arguments = Reference(numba.typeof(state)), numba.int64, numba.float64[::1]
    signature = numba.int64(*arguments, numba.int64) if chooses else numba.void(*arguments)
    return numba.types.FunctionType(signature)


def bound_loop(loop: Any, formulas: dict[Any, Any], *example: Any) -> Callable[..., Any]:
    """`loop` with its first arguments bound to `formulas`, a map from each to its type.

    It is compiled if they are, for further arguments like `example`.
    """
    if not all(map(numba.extending.is_jitted, formulas)):
        return partial(loop.py_func, *formulas)
    return partial(loop.compile((*formulas.values(), *map(numba.typeof, example))), *formulas)


def call_loop(loop: Any, formulas: dict[Any, Any], *rest: Any) -> Any:
    return bound_loop(loop, formulas, *rest)(*rest)
