"""The randomisation that a trial lays over its policy."""

from typing import NamedTuple

from askbandit.model import limits
from askbandit.model.errors import InputError
from askbandit.model.problem import Problem


class Design(NamedTuple):
    """First `burn_in` pulls of each arm, then a share `coin` by chance; `least` of each in all."""

    coin: float
    burn_in: int
    least: int


def checked_design(problem: Problem, coin: float, burn_in: int, least: int) -> Design:
    """The design, if the horizon has room for it."""
    design = Design(
        limits.real(coin, "coin", 0, 1),
        limits.whole(burn_in, "burn_in", 0, limits.MAX_HORIZON),
        limits.whole(least, "least", 0, limits.MAX_HORIZON),
    )
    arms = len(problem.belief)
    for name, each in ("burn_in", design.burn_in), ("least", design.least):
        if each * arms > problem.horizon:
            needs = f"{each * arms:,} pulls for {arms} arms"
            raise InputError(f"{name}={each} needs {needs}, and the horizon is {problem.horizon:,}")
    return design
