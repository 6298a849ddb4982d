"""`askbandit tune`"""

from typing import Annotated, Any

from typer import Option

import askbandit as ab
from askbandit.cli import asking, lab, options, terminal


def tune(
    horizon: lab.Horizon,
    policy: Annotated[str, Option(metavar="SPEC", help="The policy to tune.")],
    searched: Annotated[
        list[str] | None,
        Option("--range", metavar="NAME=LOW,HIGH", help="A parameter to tune. Repeats."),
    ] = None,
    rounds: Annotated[int, Option(metavar="N", help="Rounds of 16 candidates.")] = 8,
    arms: lab.Arms = None,
    beliefs: options.Beliefs = None,
    rates: lab.Rates = None,
    rewards: lab.Rewards = "bernoulli",
    batch: lab.Batch = 1,
    delay: lab.Delay = 0,
    asks: asking.Asks = None,
    ask_size: asking.AskSize = None,
    ask_cost: asking.AskCost = None,
    rule: Annotated[
        str | None,
        Option(metavar="SPEC", help=f"How to ask: {asking.RULES}.  [default: optimal]"),
    ] = None,
    runs: lab.Runs = 1000,
    seed: lab.Seed = 0,
    workers: options.Workers = None,
    scheduler: lab.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Tune a policy's parameters, and check the result on fresh runs.

    \b
    Example:
      askbandit tune --arms 3 --horizon 200 --policy voimix --range cooling=0.01,10
    """
    parts = (text.partition("=") for text in searched or [])
    ranges: dict[str, Any] = {
        name: options.parse_numbers(ends, f"--range {name}=LOW,HIGH") for name, _, ends in parts
    }
    problem, true_rates = lab.parse_problem(arms, beliefs, rates, horizon)
    problem = asking.with_asks(problem, asks, ask_size, ask_cost, rule)
    with lab.backend(scheduler) as executor, terminal.working("Tuning") as progress:
        tuning = ab.tune(
            problem,
            policy,
            ranges,
            rule=rule,
            rounds=rounds,
            runs=runs,
            seed=seed,
            rates=true_rates,
            rewards=rewards,
            batch=batch,
            delay=delay,
            workers=workers,
            executor=executor,
            progress=progress,
        )
    if as_json:
        return terminal.show_json(tuning.to_dict())
    found = ", ".join(f"{name}={value:g}" for name, value in tuning.parameters.items())
    terminal.show(f"The best found is {found}. On fresh runs, beside the untuned policy:", "")
    lab.show(tuning.check)
    return asking.show_asks(tuning.check)
