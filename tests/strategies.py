"""Hypothesis strategies for the project's own nouns."""

from hypothesis import strategies as st

import askbandit as ab

quarters = st.integers(1, 40).map(lambda n: n / 4)
extremes = st.sampled_from([1e-12, 1e-6, 0.01, 0.5, 1, 3, 250, 1e5, 1e9, 1e12, 1e15])


def beliefs(parameters=quarters, most_arms=3, least_arms=1):
    pairs = st.tuples(parameters, parameters)
    return st.lists(pairs, min_size=least_arms, max_size=most_arms).map(ab.Belief)


def small_problems(parameters=quarters, most_arms=3):
    costs = st.sampled_from([0, 1 / 64, 1 / 4])
    advice = st.builds(ab.Advice, st.integers(0, 2), st.integers(1, 3), costs)
    return st.builds(ab.Problem, beliefs(parameters, most_arms), st.integers(1, 4), advice)


@st.composite
def designs(draw):
    """A small problem without asks, and a coin, a burn-in and a least that fit it."""
    arms = draw(st.lists(st.tuples(*[st.sampled_from([0.5, 1, 2])] * 2), min_size=2, max_size=4))
    horizon = draw(st.integers(1, 16 // len(arms) + 1))
    each = st.integers(0, horizon // len(arms))
    design = {"coin": st.sampled_from([0, 0.25, 1]), "burn_in": each, "least": each}
    return ab.Problem(ab.Belief(arms), horizon), draw(st.fixed_dictionaries(design))
