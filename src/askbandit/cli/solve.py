"""`askbandit solve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

import askbandit as ab
from askbandit.cli import lab, options, terminal
from askbandit.machine.files import check_output_path, write_whole


def solve(
    horizon: Annotated[int, Option(metavar="N", help="Pulls in all.")],
    arms: lab.Arms = None,
    beliefs: options.Beliefs = None,
    coin: Annotated[float, Option(metavar="SHARE", help="Pulls that a coin assigns.")] = 0,
    burn_in: Annotated[int, Option(metavar="N", help="Pulls of each arm to start with.")] = 0,
    least: Annotated[int, Option(metavar="N", help="Pulls that each arm must get.")] = 0,
    asks: Annotated[int | None, Option(metavar="BUDGET", help="Asks on offer.")] = None,
    ask_size: Annotated[int, Option(metavar="M", help="Samples in an ask.")] = 1,
    ask_cost: Annotated[float, Option(metavar="C", help="An ask's price, in successes.")] = 0,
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
    belief = lab.parse_problem(arms, beliefs, None, horizon)[0].belief
    offered = int(ask_size != 1 or ask_cost != 0) if asks is None else asks
    problem = ab.Problem(belief, horizon, ab.Advice(offered, ask_size, ask_cost))

    with terminal.working("Solving") as progress:
        solution = ab.solve(
            problem, coin=coin, burn_in=burn_in, least=least, workers=workers, progress=progress
        )
    if csv:
        write_whole(csv, solution.to_table().write_csv().encode())
    if as_json:
        terminal.show_json(solution.to_dict())
        return
    first = " or ".join(map(" ".join, solution.moves([(0, 0)] * len(belief))))
    terminal.show(f"Expected successes: {solution.value:.4f}. First move: {first}. Method: exact.")
