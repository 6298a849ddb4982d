"""Exact evaluation: its speed, and regrets that other programs found."""

import warnings
from functools import partial

import askbandit as ab
from benchmarks.measure import Report, best_times, run_command

# Three uniform arms, 50 pulls.
REGRETS = {
    "optimal": 2.282659,
    "greedy": 2.895801,
    "fh-gittins": 2.28765,
    "fh-gittins:h=2": 2.68560,
    "fh-gittins:h=8": 2.42145,
    "fh-gittins:h=32": 2.30676,
    "fh-gittins:h=50": 2.31841,
    "fh-gittins:h=2,mode=dynamic": 2.89580,
    "fh-gittins:h=8,mode=dynamic": 2.81786,
    "fh-gittins:h=32,mode=dynamic": 2.36229,
}


def uniform(arms, horizon):
    return ab.Problem(ab.Belief([(1, 1)] * arms), horizon)


def run(report: Report) -> None:
    designs = ["uniform", "optimal", "optimal:coin=0.2,mode=plain"]
    table = partial(
        ab.evaluate, uniform(2, 60), designs, rates=[0.3, 0.5], tests=["wald", "fisher"]
    )
    with warnings.catch_warnings(action="ignore"):
        report.figure(
            "three designs, two tests, 60 patients", *best_times(table), "{:.2f} s", at_most=1
        )

    report.heading("whole commands")
    for policy, arms, horizon, seconds, megabytes in [
        ("optimal", 2, 300, 10, 1000),
        ("optimal", 3, 50, 5, None),
        ("thompson", 2, 150, 10, None),
    ]:
        words = "evaluate", "--arms", arms, "--horizon", horizon, "--policy", policy
        process, name = run_command(*words, rounds=2), f"{policy}, {arms} arms, {horizon} patients"
        report.figure(name, process.seconds, "{:.1f} s", at_most=seconds)
        report.figure("  its memory", process.megabytes, "{:.0f} MB", at_most=megabytes)

    found = ab.evaluate(uniform(3, 50), REGRETS, method="exact").policies
    error = max(abs(policy.regret - REGRETS[policy.name]) for policy in found)
    report.heading("three arms, 50 pulls")
    report.figure("largest difference from 10 known regrets", error, "{:.1e}", at_most=1e-5)
