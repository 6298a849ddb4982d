"""`askbandit solve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

import askbandit as ab
from askbandit.cli import asking, lab, options, terminal
from askbandit.machine.files import check_output_path, write_whole


def solve(
    horizon: Annotated[int, Option(metavar="N", help="Pulls in all.")],
    arms: lab.Arms = None,
    beliefs: options.Beliefs = None,
    coin: Annotated[float, Option(metavar="SHARE", help="Pulls that a coin assigns.")] = 0,
    burn_in: Annotated[int, Option(metavar="N", help="Pulls of each arm to start with.")] = 0,
    least: Annotated[int, Option(metavar="N", help="Pulls that each arm must get.")] = 0,
    asks: asking.Asks = None,
    ask_size: asking.AskSize = None,
    ask_cost: asking.AskCost = None,
    workers: options.Workers = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write the decision table.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find the whole optimal policy, and write it as a decision table.

    \b
    Example:
      askbandit solve --arms 2 --horizon 60 --coin 0.2 --csv protocol.csv
    """
    if csv:
        check_output_path(csv, [".csv"])
    problem, _ = lab.parse_problem(arms, beliefs, None, horizon)
    problem = asking.with_asks(problem, asks, ask_size, ask_cost)
    with terminal.working("Solving") as progress:
        solution = ab.solve(
            problem, coin=coin, burn_in=burn_in, least=least, workers=workers, progress=progress
        )
    if csv:
        write_whole(csv, solution.to_table().write_csv().encode())
    if as_json:
        terminal.show_json(solution.to_dict())
        return
    first = " or ".join(map(" ".join, solution.moves([(0, 0)] * len(problem.belief))))
    terminal.show(f"Expected successes: {solution.value:.4f}. First move: {first}. Method: exact.")
