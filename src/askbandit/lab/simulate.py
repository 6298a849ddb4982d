"""Policies played many times on the same instances."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from typing import get_args

from askbandit.lab.chunks import Setting, play_chunk, shared_player
from askbandit.lab.results import Simulation, summarise
from askbandit.lab.rewards import FAMILIES
from askbandit.machine.threads import Progress, Tally, no_progress, thread_pool
from askbandit.model import limits
from askbandit.model.arrays import Floats
from askbandit.model.errors import InputError
from askbandit.model.problem import Problem
from askbandit.policies.policy import Policy, Support
from askbandit.policies.registry import named_policies

MAX_RUNS = 10**7
MAX_HORIZON = 10**7
MAX_SEEN = 10**9  # α + β. Beyond it, differences of ln Γ lose the Beta tails' digits.
_AHEAD = 256  # Chunks handed out and not yet folded in.


def simulate(
    problem: Problem,
    policies: str | Policy | Iterable[str | Policy],
    *,
    runs: int = 1000,
    seed: int = 0,
    rates: Iterable[float] | None = None,
    rewards: str = "bernoulli",
    batch: int = 1,
    delay: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = no_progress,
) -> Simulation:
    """Play each policy, a SPEC such as "kl-ucb:c=3" or a `Policy`, for `runs` runs.

    The true rates are `rates`, or are drawn from the belief for each run. Outcomes are shown after
    every `batch` pulls, but for those of the last `delay` pulls. All policies meet the same rates
    and rewards. A seed gives the same result on any number of `workers` or any `executor`, and
    whichever other policies run.
    """
    _check_problem(problem)
    if rewards not in FAMILIES:
        raise InputError(f"there are no {rewards!r} rewards; choose from {', '.join(FAMILIES)}")
    setting = Setting(
        problem,
        limits.whole(runs, "the number of runs", 2, MAX_RUNS),
        limits.whole(seed, "the seed", 0, 2**53),
        None if rates is None else checked_rates(rates, len(problem.belief)),
        rewards,
        limits.whole(batch, "the batch", 1, MAX_HORIZON),
        limits.whole(delay, "the delay", 0, MAX_HORIZON),
    )
    named = named_policies(policies)
    widths = get_args(Support)
    for name, policy in named:
        if widths.index(policy.rewards) < widths.index(FAMILIES[rewards]):
            raise InputError(
                f"{name} needs {policy.rewards} rewards, and {rewards} rewards are not"
            )
    tally = Tally(progress, len(named) * setting.runs)
    with thread_pool(workers) if executor is None else nullcontext(executor) as pool:
        try:
            results = [summarise(name, _chunks(pool, setting, one, tally)) for name, one in named]
        finally:
            setting.stop[0] = True
            shared_player.cache_clear()
    return Simulation(tuple(results), setting.checkpoints, setting.runs, setting.seed)


def _check_problem(problem: Problem) -> None:
    limits.instance(problem, "the problem", Problem)
    limits.whole(problem.horizon, "the horizon of a simulation", 1, MAX_HORIZON)
    limits.real(max(map(sum, problem.belief.arms)), "α + β in a simulation", 0, MAX_SEEN)
    if problem.advice.budget:
        raise InputError("a simulation makes no asks; give it a problem without advice")


def checked_rates(rates: Iterable[float], arms: int) -> tuple[float, ...]:
    if not isinstance(rates, Iterable):
        raise InputError(f"the rates must be one number per arm, not {rates!r}")
    checked = tuple(limits.real(rate, "a rate", 0, 1) for rate in rates)
    if len(checked) != arms:
        raise InputError(f"there must be one rate per arm: {arms}, not {len(checked)}")
    return checked


def _chunks(pool: Executor, setting: Setting, policy: Policy, tally: Tally) -> Iterator[Floats]:
    """The results in order, so that sums round alike on every backend."""
    waiting: deque[Future[Floats]] = deque()
    try:
        for first_run in setting.chunks:
            waiting.append(pool.submit(play_chunk, setting, policy, first_run))
            while len(waiting) > (0 if first_run == setting.chunks[-1] else _AHEAD):
                chunk = waiting.popleft().result()
                tally.add(chunk.shape[1])
                yield chunk
    finally:
        for task in waiting:
            task.cancel()
