"""Policies that pull the arm with the largest upper confidence bound, given by a formula."""

from math import log, sqrt

from askbandit.machine.jit import inline
from askbandit.model.arrays import Floats
from askbandit.policies.policy import Policy
from askbandit.policies.state import State


@inline
def log_time(state: State, t: int) -> float:
    """ln t, where t also counts the trials that came with the belief."""
    return log(max(t + state.earlier_trials, 1.0))


class Ucb1(Policy):
    """m + √(2 ln t / N) (Auer, Cesa-Bianchi and Fischer 2002)"""

    rewards = "any"
    tries_each_first = True

    @staticmethod
    @inline
    def scores(state: State, t: int, out: Floats) -> None:
        level = 2 * log_time(state, t)
        for arm in range(len(out)):
            trials = state.trials[arm]
            out[arm] = (state.successes[arm] + sqrt(level * trials)) / trials


class UcbTuned(Policy):
    """UCB1 with a bound on each arm's variance (Auer, Cesa-Bianchi and Fischer 2002)."""

    rewards = "any"
    tries_each_first = True

    @staticmethod
    @inline
    def scores(state: State, t: int, out: Floats) -> None:
        time = log_time(state, t)
        for arm in range(len(out)):
            trials = state.trials[arm]
            mean = state.successes[arm] / trials
            variance = max(state.squares[arm] / trials - mean * mean, 0.0)
            out[arm] = mean + sqrt(time / trials * min(0.25, variance + sqrt(2 * time / trials)))
