"""What an evaluation is asked, checked once."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from askbandit.evaluation.hypotheses import TESTS, Hypothesis
from askbandit.evaluation.nature import Rates
from askbandit.lab.simulate import checked_rates
from askbandit.model import limits
from askbandit.model.errors import InputError
from askbandit.model.problem import Problem
from askbandit.model.spec import parse_spec

MAX_GRID = 10_000


@dataclass(frozen=True)
class Question:
    """Everything about an evaluation but its policies."""

    problem: Problem
    rates: Rates
    grid: tuple[tuple[float, ...], ...]
    tests: dict[str, Hypothesis]
    runs: int
    seed: int
    workers: int | None


def checked_grid(grid: Iterable[Iterable[float]], arms: int) -> tuple[tuple[float, ...], ...]:
    limits.instance(grid, "the grid", Iterable)
    points = tuple(checked_rates(rates, arms) for rates in islice(grid, MAX_GRID + 1))
    if len(points) > MAX_GRID:
        raise InputError(f"a grid may have at most {MAX_GRID:,} points")
    return points


def checked_tests(specs: str | Iterable[str], problem: Problem) -> dict[str, Hypothesis]:
    limits.instance(specs, "the tests", Iterable)
    tests = {}
    for spec in [specs] if isinstance(specs, str) else specs:
        limits.instance(spec, "a test", str)
        tests[spec] = parse_spec(spec, TESTS, "test")
        tests[spec].check(problem.belief)
    return tests
