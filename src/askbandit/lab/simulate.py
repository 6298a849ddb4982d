"""Policies played many times on the same instances."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from dataclasses import replace
from typing import get_args

from askbandit.advisor.rules import Never, Rule, ask_rule
from askbandit.lab.chunks import Setting, forget_shared, play_chunk
from askbandit.lab.results import Simulation, summarise
from askbandit.lab.rewards import FAMILIES
from askbandit.machine.threads import Progress, Tally, no_progress, thread_pool
from askbandit.model import limits
from askbandit.model.arrays import Floats
from askbandit.model.errors import InputError
from askbandit.model.problem import Problem, refuse_perfect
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
    rules: str | Rule | Iterable[str | Rule] | None = None,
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

    If the problem has an ask budget, each policy plays with each of `rules`, by default "optimal".
    The rule makes the asks and the policy the pulls. Regret then includes the asks' costs.
    """
    check_problem(problem)
    if executor is not None:
        limits.instance(executor, "the executor", Executor)
    if rewards not in list(FAMILIES):
        raise InputError(f"there are no {rewards!r} rewards; choose from {', '.join(FAMILIES)}")
    asking = _named_rules(problem, rules, rewards)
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
    tally = Tally(progress, len(named) * len(asking) * setting.runs)
    with thread_pool(workers) if executor is None else nullcontext(executor) as pool:
        try:
            results = [
                summarise(
                    name if len(asking) == 1 else f"{name} + {rule_name}",
                    _chunks(pool, replace(setting, rule=rule), policy, tally),
                    rule_name,
                )
                for name, policy in named
                for rule_name, rule in asking
            ]
        finally:
            setting.stop[0] = True
            forget_shared()
    return Simulation(tuple(results), setting.checkpoints, setting.runs, setting.seed)


def check_problem(problem: Problem) -> None:
    limits.instance(problem, "the problem", Problem)
    limits.whole(problem.horizon, "the horizon of a simulation", 1, MAX_HORIZON)
    seen = limits.real(max(map(sum, problem.belief.arms)), "α + β in a simulation", 0, MAX_SEEN)
    if asked := problem.advice.budget * problem.advice.size:
        refuse_perfect(problem.advice, "a simulation")
        limits.real(seen + asked, "α + β after a simulation's asks", 0, MAX_SEEN)


def _named_rules(
    problem: Problem, given: str | Rule | Iterable[str | Rule] | None, rewards: str
) -> list[tuple[str | None, Rule]]:
    if not problem.advice.budget:
        if given is not None:
            raise InputError("a rule for asking needs an ask budget of at least 1")
        return [(None, Never())]
    if rewards != "bernoulli":
        raise InputError(f"asks need bernoulli rewards, not {rewards} rewards")
    given = "optimal" if given is None else given
    several = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not several:
        raise InputError("give at least one rule for asking")
    for rule in several:
        limits.instance(rule, "a rule, whose rulings are remembered,", Hashable)
    return [(one if isinstance(one, str) else type(one).__name__, ask_rule(one)) for one in several]


def checked_rates(rates: Iterable[float], arms: int) -> tuple[float, ...]:
    if not isinstance(rates, Iterable) or isinstance(rates, Mapping | Set):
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
