"""The options that offer asks, and the table of the asks that a simulation made."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import askbandit as ab
from askbandit.cli import terminal
from askbandit.model.errors import InputError

Asks = Annotated[
    int | None,
    Option(metavar="BUDGET", help="Asks allowed.  [default: 1 with another ask option, else 0]"),
]
AskSize = Annotated[int | None, Option(metavar="M", help="Samples in an ask.  [default: 1]")]
AskCost = Annotated[
    float | None, Option(metavar="C", help="An ask's price, in successes.  [default: 0]")
]
RULES = "optimal, thesis, at-once, myopic:h=2, gittins, unsure:below=0.8 or never"


def parse_advice(
    budget: int | None, size: int | str | None, cost: float | None, rule: str | None = None
) -> "ab.Advice":
    if budget is None:
        budget = int(any(option is not None for option in (size, cost, rule)))
    if size == "perfect":
        return ab.Advice(budget, "perfect", cost or 0.0)
    try:
        samples = 1 if size is None else int(size)
    except ValueError:
        raise InputError(f"--ask-size needs a whole number or perfect, not {size!r}") from None
    return ab.Advice(budget, samples, cost or 0.0)


def with_asks(
    problem: "ab.Problem",
    asks: int | None,
    size: int | None,
    cost: float | None,
    rule: str | None = None,
) -> "ab.Problem":
    return replace(problem, advice=parse_advice(asks, size, cost, rule))


def show_asks(simulation: "ab.Simulation") -> None:
    rows = [
        (result.name, result.rule, f"{result.asks:,.2f} ± {result.asks_se:.2f}")
        for result in simulation.policies
        if result.rule
    ]
    if rows:
        terminal.show("", "Regret includes the cost of these asks:", "")
        terminal.show_table(["Policy", "Rule", "Asks"], rows)
