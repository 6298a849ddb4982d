"""`askbandit simulate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

import askbandit as ab
from askbandit.cli import asking, lab, options, terminal
from askbandit.machine.files import check_output_path, write_whole
from askbandit.plots.files import check_picture_path, save_picture


def simulate(
    horizon: lab.Horizon,
    policy: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Such as thompson or kl-ucb:c=3. Repeats.")
    ] = None,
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
        list[str] | None,
        Option(metavar="SPEC", help=f"How to ask: {asking.RULES}. Repeats.  [default: optimal]"),
    ] = None,
    runs: lab.Runs = 1000,
    seed: lab.Seed = 0,
    workers: options.Workers = None,
    scheduler: lab.Scheduler = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the curves.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write the curves.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare policies by their regret on the same simulated experiments.

    \b
    Examples:
      askbandit simulate --arms 10 --horizon 1000 --policy thompson --policy kl-ucb
      askbandit simulate --arms 3 --horizon 15 --policy greedy --rule at-once --rule never
    """
    if plot:
        check_picture_path(plot)
    if csv:
        check_output_path(csv, [".csv"])
    problem, true_rates = lab.parse_problem(arms, beliefs, rates, horizon)
    problem = asking.with_asks(problem, asks, ask_size, ask_cost, rule[0] if rule else None)
    with lab.backend(scheduler) as executor, terminal.working("Simulating") as progress:
        simulation = ab.simulate(
            problem,
            policy or [],
            rules=rule or None,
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
    if plot:
        save_picture(ab.plot_simulation(simulation), plot)
    if csv:
        write_whole(csv, simulation.to_table().write_csv().encode())
    if as_json:
        terminal.show_json(simulation.to_dict())
    else:
        lab.show(simulation)
        asking.show_asks(simulation)
