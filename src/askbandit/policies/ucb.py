"""Policies that pull the arm with the largest upper confidence bound, given by a formula."""

from math import log, sqrt

from askbandit.machine.jit import inline, lean
from askbandit.model.arrays import Floats
from askbandit.policies.choice import one_of_best
from askbandit.policies.policy import Policy
from askbandit.policies.state import State

_MEAN, _ROOT, _REACH, _CEILING, _RISE = range(5)  # The columns of the memory of UCB1.


@inline
def log_time(state: State, t: int) -> float:
    """ln t, where t also counts the trials that came with the belief."""
    return log(max(t + state.earlier_trials, 1.0))


class Ucb1(Policy):
    """m + √(2 ln t / N) (Auer, Cesa-Bianchi and Fischer 2002)"""

    rewards = "any"
    tries_each_first = True
    memory_per_arm = 5

    @staticmethod
    @lean
    def scores(state: State, t: int, out: Floats) -> None:
        level = 2 * log_time(state, t)
        for arm in range(len(out)):
            trials = state.trials[arm]
            out[arm] = (state.successes[arm] + sqrt(level * trials)) / trials

    @staticmethod
    @lean
    def choose(state: State, t: int, out: Floats, last: int) -> int:
        """An index is mean + reach · root, where the reach is √(2 ln t) and the root 1/√N.

        The reach is concave in t, so the rivals of the last winner stay under a straight line.
        """
        memory = state.memory
        for arm in range(len(out)) if last < 0 else range(last, last + 1):
            inverse = 1 / state.trials[arm]
            memory[arm, _MEAN], memory[arm, _ROOT] = state.successes[arm] * inverse, sqrt(inverse)
        if last >= 0:
            floor = memory[last, _MEAN] + memory[0, _REACH] * memory[last, _ROOT]
            if floor > memory[0, _CEILING] + t * memory[0, _RISE]:
                return last
        reach, best, second, widest, leader = sqrt(2 * log_time(state, t)), 0.0, 0.0, 0.0, 0
        for arm in range(len(out)):
            out[arm] = index = memory[arm, _MEAN] + reach * memory[arm, _ROOT]
            leader = arm if index > best else leader
            best, second = max(best, index), max(second, min(best, index))
            widest = max(widest, memory[arm, _ROOT])
        rise = widest / (reach * (t + state.earlier_trials))
        memory[0, _REACH], memory[0, _RISE] = reach, rise
        memory[0, _CEILING] = second * (1 + 1e-9) - t * rise
        return leader if best > second * (1 + 1e-9) else one_of_best(out, state.rng)


class UcbTuned(Policy):
    """UCB1 with a bound on each arm's variance (Auer, Cesa-Bianchi and Fischer 2002)."""

    rewards = "any"
    tries_each_first = True

    @staticmethod
    @lean
    def scores(state: State, t: int, out: Floats) -> None:
        time = log_time(state, t)
        for arm in range(len(out)):
            trials = state.trials[arm]
            mean = state.successes[arm] / trials
            variance = max(state.squares[arm] / trials - mean * mean, 0.0)
            out[arm] = mean + sqrt(time / trials * min(0.25, variance + sqrt(2 * time / trials)))
