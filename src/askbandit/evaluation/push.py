"""One step forward: the weights of a layer from those of the layer before.

A state's *weight* sums, over the paths that lead to it, the chance of the policy's choices along
the path. Its probability is that times the chance of its outcomes in any one order. So weights do
not depend on the rates, and one pass serves all rates.
"""

from typing import NamedTuple

from askbandit.evaluation.nature import Nature
from askbandit.exact.layout import Layer, find, pitch
from askbandit.machine.jit import inline, lean
from askbandit.machine.reference import reference
from askbandit.model.arrays import Floats, Ints
from askbandit.policies.choice import Formula, Manner, forced, share_among_best, to_chances
from askbandit.policies.state import State, restart_history


class Walk(NamedTuple):
    """What one thread needs besides the layers. All but `start` is its scratch space.

    For a pull of arm a from the row in hand, `failed[a]` is the place of the first state's child
    after a failure, and the child after a success lies `stride[a]` further.
    """

    start: State
    chances: Floats
    wins: Ints
    child: Ints
    failed: Ints
    stride: Ints


@lean
def push(
    formula: Formula,
    state: State,
    manner: Manner,
    nature: Nature,
    walk: Walk,
    t: int,
    blocks: Ints,
    layer: Layer,
    after: Layer,
) -> float:
    """Add what the `blocks` of `layer` send to `after`. Returns their expected successes."""
    chances, wins, weights, shown_state = walk.chances, walk.wins, after.values, reference(state)
    earned, backwards = 0.0, False
    for block in blocks:
        samples, row = layer.samples[block], layer.start[block]
        for arm in range(len(samples)):
            walk.child[arm] = after.start[find(after.samples, samples, arm, 1)]
        no_choice = forced(manner, walk.start, samples, t, chances)
        if no_choice:
            share_among_best(chances)
        while True:
            others = -1.0  # Until the row turns out to be reached.
            for i in range(samples[0] + 1):
                # To and fro, for a policy that starts from its answer at the state before.
                wins[0] = first = samples[0] - i if backwards else i
                weight = layer.values[row + first]
                if weight == 0:
                    continue
                if others < 0:
                    others = _enter_row(state, nature, walk, samples)
                if not no_choice:
                    _set_arm(state, walk.start, 0, samples[0], first)
                    restart_history(state)
                    formula(shown_state, t, chances)
                    to_chances(manner, chances)
                mean = 0.0
                for arm in range(len(samples)):
                    if chances[arm]:
                        weights[walk.failed[arm] + first] += weight * chances[arm]
                        weights[walk.failed[arm] + first + walk.stride[arm]] += (
                            weight * chances[arm]
                        )
                        mean += chances[arm] * nature.mean[arm, samples[arm], wins[arm]]
                earned += weight * others * nature.likelihood[0, samples[0], first] * mean
            row, backwards = row + pitch(samples[0]), not backwards
            if not next_row(samples, wins):
                break
    return earned


@inline
def next_row(samples: Ints, wins: Ints) -> bool:
    """Step s₁, s₂, … like an odometer. False once they are all back at zero."""
    for arm in range(1, len(samples)):
        wins[arm] = wins[arm] + 1 if wins[arm] < samples[arm] else 0
        if wins[arm]:
            return True
    return False


@inline
def _enter_row(state: State, nature: Nature, walk: Walk, samples: Ints) -> float:
    """Find the row's children and show its counts. Returns the likelihood of all arms but 0."""
    likelihood = 1.0
    for pulled in range(len(samples)):
        place, stride = walk.child[pulled], pitch(samples[0] + (pulled == 0))
        walk.stride[0] = 1
        for arm in range(1, len(samples)):
            if arm == pulled:
                walk.stride[arm] = stride
                _set_arm(state, walk.start, arm, samples[arm], walk.wins[arm])
                likelihood *= nature.likelihood[arm, samples[arm], walk.wins[arm]]
            place += walk.wins[arm] * stride
            stride *= samples[arm] + 1 + (arm == pulled)
        walk.failed[pulled] = place
    return likelihood


@inline
def _set_arm(state: State, start: State, arm: int, trials: int, wins: int) -> None:
    state.successes[arm] = state.squares[arm] = start.successes[arm] + wins
    state.trials[arm] = start.trials[arm] + trials
    state.alpha[arm], state.beta[arm] = start.alpha[arm] + wins, start.beta[arm] + (trials - wins)
