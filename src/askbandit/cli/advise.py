"""`askbandit advise`"""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import askbandit as ab
from askbandit.cli import options, terminal
from askbandit.model.errors import InputError


def _column(role: str) -> Any:
    return Option(metavar="COL", help=f"The column that holds {role}.")


def _money(text: str) -> Any:
    return Option(metavar="MONEY", help=text)


def advise(
    horizon: Annotated[int, Option(metavar="N", help="Pulls left.")],
    file: Annotated[
        str | None,
        Argument(metavar="[FILE]", help="Counts per arm, or a row per event. - is standard input."),
    ] = None,
    beliefs: options.Beliefs = None,
    asks: Annotated[
        int | None,
        Option(
            metavar="BUDGET", help="Asks allowed.  [default: 1 with another ask option, else 0]"
        ),
    ] = None,
    ask_size: Annotated[
        str | None,
        Option(metavar="M|perfect", help="Samples in an ask, or the rate itself.  [default: 1]"),
    ] = None,
    ask_cost: Annotated[
        float | None, Option(metavar="C", help="An ask's price, in successes.  [default: 0]")
    ] = None,
    rule: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            help="How to ask: optimal, thesis, thesis:h=4, at-once, myopic:h=2, gittins or "
            "unsure:below=0.8.  [default: optimal]",
        ),
    ] = None,
    batch: Annotated[
        int | None,
        Option(metavar="N", help="Outcomes come after every N pulls: split the next N."),
    ] = None,
    floor: Annotated[
        float | None,
        Option(metavar="SHARE", help="Each arm's least share of a batch, such as 0.05."),
    ] = None,
    worth: Annotated[float | None, _money("What a success is worth. Finds the best study.")] = None,
    study_price: Annotated[float | None, _money("A study's fixed price.  [default: 0]")] = None,
    sample_price: Annotated[float | None, _money("A study's price for each sample.")] = None,
    method: Annotated[
        Literal["auto", "exact", "approximate"],
        Option(help="auto is exact up to about 5 s and 1 GB."),
    ] = "auto",
    prior: Annotated[
        str | None,
        Option(
            metavar="A,B|pooled",
            help="The Beta prior of FILE's arms, or one fitted to their counts.  [default: 1,1]",
        ),
    ] = None,
    minimize: Annotated[
        bool, Option("--minimize", help="Counts, prior and beliefs describe an event to avoid.")
    ] = False,
    arm: Annotated[str | None, _column("the arm's name")] = None,
    outcome: Annotated[str | None, _column("each event's outcome, 0 or 1")] = None,
    successes: Annotated[str | None, _column("the number of successes")] = None,
    trials: Annotated[str | None, _column("the number of trials")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Use only these rows. May repeat.")
    ] = None,
    skip_impossible: Annotated[
        bool, Option("--skip-impossible", help="Leave out rows that cannot be true.")
    ] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the result to a .png, .svg or .pdf file.")
    ] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Say what to try next, whether to buy information first, and what that is worth.

    \b
    Examples:
      askbandit advise results.csv --horizon 100000 --ask-size 2000
      askbandit advise --beliefs "1,1 3,1 3,2" --horizon 3 --asks 1
      askbandit advise results.csv --horizon 100000 --batch 10000 --floor 0.05
      askbandit advise results.csv --horizon 100000 --worth 50 --sample-price 0.02
    """
    from askbandit.cli.decision import show_decision
    from askbandit.plots.files import check_picture_path, save_picture

    reading: dict[str, Any] = {"arm": arm, "outcome": outcome, "successes": successes}
    reading |= {"trials": trials, "where": _conditions(where), "skip_impossible": skip_impossible}
    advice = _advice(asks, ask_size, ask_cost, rule)
    if worth is not None and ask_size is None and advice.budget:
        raise InputError(
            "--worth finds the ask itself; of the ask options it takes only --ask-size"
        )
    if plot:
        check_picture_path(plot)
    belief, counts = _belief(file, beliefs, prior, reading)
    problem = ab.Problem(belief.flipped() if minimize else belief, horizon, advice)
    with terminal.working("Planning") as progress:
        decision = ab.advise(
            problem,
            method,
            rule="optimal" if rule is None else rule,
            batch=batch,
            floor=floor,
            worth=worth,
            study_price=study_price,
            sample_price=sample_price,
            workers=workers,
            progress=progress,
        )

    try:  # A closed pipe must not cost the picture, nor a full disk the answer.
        if plot:
            save_picture(ab.plot_decision(decision, minimize=minimize), plot)
    finally:
        if as_json:
            for text in counts.notes if counts else ():
                terminal.note(text)
            terminal.show_json(decision.to_dict())
        else:
            show_decision(decision, counts, minimize, pooled=prior == "pooled")
        for text in decision.warnings:
            terminal.note(f"Warning: {text}.")


def _advice(
    budget: int | None, size: str | None, cost: float | None, rule: str | None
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


def _conditions(where: list[str] | None) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for text in where or ():
        column, equals, value = text.partition("=")
        if not equals or column in conditions:
            raise InputError(f"--where needs COL=VALUE, once for each column, not {text!r}")
        conditions[column] = value
    return conditions


def _belief(
    file: str | None, beliefs: str | None, prior: str | None, reading: dict[str, Any]
) -> "tuple[ab.Belief, ab.Counts | None]":
    if file is not None and beliefs is None:
        text = "1,1" if prior is None else prior
        pair = None if text == "pooled" else options.parse_pair(text, "--prior")
        counts = ab.read_counts(sys.stdin.buffer if file == "-" else file, **reading)
        return ab.Belief.from_counts(counts, pair or "pooled"), counts
    if file is not None or beliefs is None:
        raise InputError("give either a FILE or --beliefs")
    for name, value in (reading | {"prior": prior}).items():
        if value:
            raise InputError(f"--{name.replace('_', '-')} applies to a FILE, not to --beliefs")
    return options.parse_beliefs(beliefs), None
