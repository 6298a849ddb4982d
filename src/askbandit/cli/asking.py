"""The options that give simulated runs an ask budget, and the table of the asks made."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import askbandit as ab
from askbandit.cli import terminal
from askbandit.cli.advise import _advice

Asks = Annotated[
    int | None,
    Option(metavar="BUDGET", help="Asks in a run.  [default: 1 with another ask option, else 0]"),
]
AskSize = Annotated[int | None, Option(metavar="M", help="Samples in an ask.  [default: 1]")]
AskCost = Annotated[
    float | None, Option(metavar="C", help="An ask's price, in successes.  [default: 0]")
]
RULES = "optimal, thesis, at-once, myopic:h=2, gittins, unsure:below=0.8 or never"


def with_asks(
    problem: "ab.Problem", asks: int | None, size: int | None, cost: float | None, rule: str | None
) -> "ab.Problem":
    return replace(problem, advice=_advice(asks, None if size is None else str(size), cost, rule))


def show_asks(simulation: "ab.Simulation") -> None:
    rows = [
        (result.name, result.rule, f"{result.asks:,.2f} ± {result.asks_se:.2f}")
        for result in simulation.policies
        if result.rule
    ]
    if rows:
        terminal.show("", "Regret includes the cost of these asks:", "")
        terminal.show_table(["Policy", "Rule", "Asks"], rows)
