"""Pairs of `next` and `record` in a live experiment, at its start and after 10⁶ events."""

import os
import random
import tempfile
from itertools import count, islice
from pathlib import Path

import askbandit as ab
from benchmarks.measure import Report, best_times, run_command

RATES = {"A": 0.30, "B": 0.32, "C": 0.35}
PROBLEM = ab.Problem(ab.Belief([(1, 1)] * len(RATES), RATES), horizon=10**7)
LONG = 500_000  # Pairs, of two events each.


class Loop:
    """An experiment with its visitors."""

    def __init__(self, path: Path | None = None) -> None:
        self.experiment = ab.Experiment(PROBLEM, "thompson", seed=1, path=path)
        self.ids, self.random = map(str, count()), random.Random(1)

    def play(self, pairs: int) -> None:
        for id in islice(self.ids, pairs):
            arm = self.experiment.next(id).arm
            self.experiment.record(id, self.random.random() < RATES[arm])


def aged_file(old: Loop, path: Path) -> Loop:
    """A file with the events of `old`, written at once to spare a million syncs."""
    loop = Loop(path)
    log, events = loop.experiment._log, old.experiment._log.since(len(RATES))
    with log.writing():
        log.append(events)
    loop.ids = (f"later {id}" for id in count())
    return loop


def bare_syncs(path: Path, pairs: int) -> None:
    """The least that two stored calls a pair can cost on this disk."""
    with path.open("wb", buffering=0) as file:
        for _ in range(2 * pairs):
            file.write(bytes(4096))
            os.fsync(file.fileno())


def compare(report: Report, pairs: int, fresh: float, aged: float, target: int) -> None:
    report.figure("pairs a second", pairs / fresh, "{:,.0f}", at_least=target)
    report.figure("after 10⁶ events", pairs / aged, "{:,.0f}", at_least=target)
    report.figure("time then, over the time at the start", aged / fresh, "{:.2f}×", at_most=1.2)


def run(report: Report) -> None:
    report.heading("Thompson on three arms, in memory")
    new, old = Loop(), Loop()
    old.play(LONG)
    times = best_times(lambda: new.play(10_000), lambda: old.play(10_000))
    compare(report, 10_000, *times, target=20_000)

    with tempfile.TemporaryDirectory() as folder:
        report.heading("the same on file, with a sync for every call")
        paths = [Path(folder, name) for name in ("new.db", "old.db", "syncs")]
        new, old = Loop(paths[0]), aged_file(old, paths[1])
        *times, syncs = best_times(
            lambda: new.play(1000), lambda: old.play(1000), lambda: bare_syncs(paths[2], 1000)
        )
        compare(report, 1000, *times, target=1000)
        report.figure("pairs of bare syncs a second", 1000 / syncs, "{:,.0f}")
        new.experiment.close()
        old.experiment.close()

        report.heading("whole commands")
        short, long = (run_command("experiment", "status", path).seconds for path in paths[:2])
        report.figure("status", short, "{:.2f} s")
        report.figure("status after 10⁶ events, over that", long / short, "{:.2f}×", at_most=1.2)
        first = run_command("experiment", "next", paths[1], "--id", "last", rounds=1)
        report.figure("next after 10⁶ events", first.seconds, "{:.2f} s")
