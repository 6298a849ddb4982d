"""Backward induction from the end of the horizon to its start, layer by layer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from askbandit.exact.bellman import back_up
from askbandit.exact.layout import Layer, blocks_after
from askbandit.exact.stage import Stage, no_blocks
from askbandit.exact.symmetry import twins_above, unfolding_room
from askbandit.machine.threads import thread_pool
from askbandit.model.arrays import Floats, Ints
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
    """Solve every layer with a number of asks in `asks_made`, allowing none past the last.

    By default it finds values alone, and keeps twins in order. Another `fill` gets every block.
    """
    arms, size, last = len(problem.belief), problem.advice.size, problem.horizon - 1
    assert arms > 1, "the layout has a row axis and a plane axis"
    above = np.full(arms, -1) if fill else twins_above(problem.belief)
    fill = fill or partial(_fill_values, np.array(problem.belief.arms), problem.advice, above)
    stages = {}
    for asks in asks_made:
        samples = blocks_after(arms, last, asks, size, above)
        stages[asks] = Stage(samples, threads, unfolding_room(samples, above))
    with thread_pool(threads) as pool:
        for pulls in range(last, -1, -1):
            asked, least_share = [no_blocks(arms)] * threads, _LEAST_SHARE
            for asks, stage in reversed(stages.items()):
                shares = stage.step_back(blocks_after(arms, pulls, asks, size, above), least_share)
                own, *others = (
                    partial(fill, pulls, asks, part, stage.for_thread(pulled, n), asked[n])
                    for n, (part, pulled) in enumerate(shares)
                )
                tasks = [pool.submit(job) for job in others]
                own()
                for task in tasks:
                    task.result()
                yield Step(pulls, asks, stage.layer)
                asked = [stage.for_thread(stage.layer, n) for n in range(threads)]
                least_share = _LEAST_SHARE // (size + 1) + 1


def _fill_values(
    prior: Floats, advice: Advice, above: Ints, pulls: int, asks: int, *layers: Layer
) -> None:
    back_up(prior, advice.size, advice.cost, above, *layers)
