"""Exact evaluation with a dictionary of states, and planning for a design by plain recursion."""

from collections import Counter
from functools import cache

import numpy as np


def after(counts, arm, won):
    wins, trials = counts[arm]
    return (*counts[:arm], (wins + won, trials + 1), *counts[arm + 1 :])


def forced(counts, horizon, burn_in, least):
    """The arms that share the pull, or nothing if the policy chooses."""
    trials = [n for _, n in counts]
    if min(trials) < burn_in:
        return [arm for arm, n in enumerate(trials) if n == min(trials)]
    if sum(max(least - n, 0) for n in trials) >= horizon - sum(trials):
        return [arm for arm, n in enumerate(trials) if n < least]
    return []


def means(prior, counts):
    return np.array([(a + s) / (a + b + n) for (a, b), (s, n) in zip(prior, counts, strict=True)])


def greedy_endings(prior, horizon, rates, coin, burn_in, least):
    """Each ending's probability, and each pull's expected successes."""
    layer, earned = {((0, 0),) * len(prior): 1.0}, np.zeros(horizon)
    for t in range(horizon):
        following = Counter()
        for counts, chance in layer.items():
            posterior = means(prior, counts)
            best = np.isclose(posterior, posterior.max(), rtol=1e-13, atol=0)
            shares = (1 - coin) * best / best.sum() + coin / len(prior)
            if arms := forced(counts, horizon, burn_in, least):
                shares = np.isin(range(len(prior)), arms) / len(arms)
            for arm, rate in enumerate(posterior if rates is None else rates):
                earned[t] += chance * shares[arm] * rate
                following[after(counts, arm, 1)] += chance * shares[arm] * rate
                following[after(counts, arm, 0)] += chance * shares[arm] * (1 - rate)
        layer = +following
    return layer, earned


def planned_value(prior, horizon, coin, burn_in, least):
    @cache
    def value(counts):
        if sum(n for _, n in counts) == horizon:
            return 0.0
        pulls = np.array(
            [
                mean * (1 + value(after(counts, arm, 1)))
                + (1 - mean) * value(after(counts, arm, 0))
                for arm, mean in enumerate(means(prior, counts))
            ]
        )
        if arms := forced(counts, horizon, burn_in, least):
            return pulls[arms].mean()
        return (1 - coin) * pulls.max() + coin * pulls.mean()

    return value(((0, 0),) * len(prior))
