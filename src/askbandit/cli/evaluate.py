"""`askbandit evaluate`"""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import askbandit as ab
from askbandit.cli import lab, options, terminal
from askbandit.machine.files import check_output_path, write_whole
from askbandit.plots.files import check_picture_path, save_picture

if TYPE_CHECKING:
    from askbandit.evaluation.results import ErrorRates, Figures


def evaluate(
    horizon: Annotated[int, Option(metavar="N", help="Pulls, or patients.")],
    policy: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Such as optimal:coin=0.2. Repeats.")
    ] = None,
    arms: lab.Arms = None,
    beliefs: options.Beliefs = None,
    rates: lab.Rates = None,
    grid: Annotated[
        str | None, Option(metavar="R,R,…", help="Also try every way to give the arms these rates.")
    ] = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="wald, fisher or posterior, as in fisher:sides=2. Repeats."),
    ] = None,
    method: Annotated[
        Literal["auto", "exact", "simulated"], Option(help="auto simulates only where it must.")
    ] = "auto",
    runs: Annotated[int, Option(metavar="R", help="Runs of a simulated policy.")] = 10_000,
    seed: lab.Seed = 0,
    workers: options.Workers = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the result.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write the figures.")] = None,
    as_json: options.Json = False,
) -> None:
    """Work out a design's benefit, bias, error rate and power exactly.

    \b
    Example:
      askbandit evaluate --rates 0.3,0.5 --horizon 60 --policy uniform --policy optimal --test wald
    """
    if plot:
        check_picture_path(plot)
    if csv:
        check_output_path(csv, [".csv"])
    problem, true_rates = lab.parse_problem(arms, beliefs, rates, horizon)
    steps = [] if grid is None else options.parse_numbers(grid, "--grid")
    with terminal.working("Evaluating") as progress:
        evaluation = ab.evaluate(
            problem,
            policy or [],
            rates=true_rates,
            grid=product(steps, repeat=len(problem.belief)),
            tests=test or [],
            method=method,
            runs=runs,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    if plot:
        save_picture(ab.plot_evaluation(evaluation), plot)
    if csv:
        write_whole(csv, evaluation.to_table().write_csv().encode())
    if as_json:
        terminal.show_json(evaluation.to_dict())
    else:
        _show(evaluation, f"{runs:,} runs from seed {seed}")


def _show(evaluation: "ab.Evaluation", runs: str) -> None:
    policies, first = evaluation.policies, evaluation.policies[0]
    headers = ["Successes", "SD", "Regret", "Below\noptimal", "Ends on\nbest"]
    terminal.show_table(["Policy", *headers], [(p.name, *_benefit(p)) for p in policies])
    terminal.show("")
    terminal.show_table(["Policy", "Shares", "Bias"], [(p.name, *_by_arm(p)) for p in policies])
    for place, test in enumerate(first.tests):
        terminal.show("")
        names = [
            f"Test: {test.name}",
            "Type I",
            "Power",
            "Worst\ntype I",
            "Safe\ncut-off",
            "Its\npower",
        ]
        terminal.show_table(names, [(p.name, *_errors(p.tests[place])) for p in policies])
    for policy in policies if first.grid else ():
        terminal.show("", policy.name, bold=True)
        rows = [
            (
                ", ".join(f"{rate:g}" for rate in point.rates or ()),
                *_benefit(point),
                *_rejections(point),
            )
            for point in policy.grid
        ]
        terminal.show_table(["Rates", *headers, *first.rejections], rows)
    simulated = ", ".join(policy.name for policy in policies if policy.reason)
    how = (
        "exact" if not simulated else f"simulated for {simulated} ({runs}; ± is one standard error)"
    )
    rest = ", and otherwise exact" if simulated and not all(p.reason for p in policies) else ""
    truth = "at the given rates" if first.rates else "with rates drawn from the belief"
    terminal.show("", f"Method: {how}{rest}, {truth}.")


def _number(value: float | None, digits: int, error: float | None = None) -> str:
    if value is None:
        return "–"
    return f"{value:z,.{digits}f}" + (f" ± {error:.{digits}f}" if error else "")


def _benefit(figures: "Figures") -> list[str]:
    error = figures.errors.get
    return [
        _number(figures.expected_successes, 2, error("expected_successes")),
        _number(figures.successes_variance**0.5, 2),
        _number(figures.regret, 2, error("regret")),
        _number(figures.gap_to_optimal, 2),
        _number(figures.ends_on_best, 3, error("ends_on_best")),
    ]


def _by_arm(figures: "Figures") -> list[str]:
    return [
        "  ".join(f"{share:4.0%}" for share in figures.shares),
        "  ".join(_number(bias, 3).rjust(6) for bias in figures.bias),
    ]


def _rejections(figures: "Figures") -> list[str]:
    errors = figures.errors.get("rejections", {})
    return [_number(chance, 3, errors.get(test)) for test, chance in figures.rejections.items()]


def _errors(test: "ErrorRates") -> list[str]:
    return [
        _number(test.type_one, 3, test.type_one_se),
        _number(test.power, 3, test.power_se),
        _number(test.worst_type_one, 3),
        "–" if test.cutoff is None else f"{test.cutoff:.4g}",
        _number(test.power_at_cutoff, 3),
    ]
