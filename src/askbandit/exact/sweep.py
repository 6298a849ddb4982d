"""Backward induction from the end of the horizon to its start, layer by layer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from askbandit.exact.bellman import back_up
from askbandit.exact.layout import Layer, blocks_after
from askbandit.exact.stage import Stage, no_blocks
from askbandit.machine.threads import thread_pool
from askbandit.model.arrays import Floats
from askbandit.model.problem import Advice, Problem

_LEAST_SHARE = 1 << 18  # Fewer states do not pay for handing them to another thread.

Fill = Callable[[int, int, Layer, Layer, Layer], None]
"""Given the pulls and asks made, fills some blocks from the layers after a pull and an ask."""


class Step(NamedTuple):
    """The solved layer with so many pulls and asks made. The next with those asks overwrites it."""

    pulls: int
    asks: int
    layer: Layer

    @property
    def states(self) -> int:
        return int((self.layer.samples + 1).prod(axis=1).sum())


def sweep(
    problem: Problem, asks_made: range, threads: int, fill: Fill | None = None
) -> Iterator[Step]:
    """Solve every layer with a number of asks in `asks_made`, allowing none past the last."""
    arms, size = len(problem.belief), problem.advice.size
    fill = fill or partial(_fill_values, np.array(problem.belief.arms), problem.advice)
    assert arms > 1, "the layout has a row axis and a plane axis"
    last = problem.horizon - 1
    stages = {asks: Stage(blocks_after(arms, last, asks, size), threads) for asks in asks_made}
    with thread_pool(threads) as pool:
        for pulls in range(last, -1, -1):
            asked, least_share = no_blocks(arms), _LEAST_SHARE
            for asks, stage in reversed(stages.items()):
                own, *others = stage.step_back(blocks_after(arms, pulls, asks, size), least_share)
                tasks = [pool.submit(fill, pulls, asks, *share, asked) for share in others]
                fill(pulls, asks, *own, asked)
                for task in tasks:
                    task.result()
                yield Step(pulls, asks, stage.layer)
                asked, least_share = stage.layer, _LEAST_SHARE // (size + 1) + 1


def _fill_values(prior: Floats, advice: Advice, pulls: int, asks: int, *layers: Layer) -> None:
    back_up(prior, advice.size, advice.cost, *layers)
