"""How often the optimiser's probe gate selects a candidate: the table of docs/optimize.md."""

from collections import Counter

import numpy as np

from benchmarks.simulations import table
from dokimi.core.record import Grade, Record
from dokimi.studies.optimize.gates import Measurement, judge


def measured(passed):
    records = [Record(str(n), "", 0, "", grade=Grade(100.0 * one)) for n, one in enumerate(passed)]
    return Measurement(100 * float(passed.mean()), records, Counter(), len(passed))


def selected(campaigns, items, candidates, fixed=0.0, seed=0):
    """The shares of campaigns that select by the gate, and by a gain of 2 points alone.

    Chances are Beta(0.75, 0.75), so 30% of outcomes differ between runs. The original is measured once for all
    candidates, each of which makes a share `fixed` of the items always pass.
    """
    rng, wins = np.random.default_rng(seed), np.zeros(2)
    for _ in range(campaigns):
        chances = rng.beta(0.75, 0.75, items)
        before = measured(rng.random(items) < chances)
        runs = ((rng.random(items) < chances) | (rng.random(items) < fixed) for _ in range(candidates))
        gained = [after for after in map(measured, runs) if after.score - before.score >= 2 - 1e-9]
        wins += any(judge(before, after, 2, candidates).passed for after in gained), bool(gained)
    return wins / campaigns


def main(runs=1000):
    rows = {}
    for items, candidates in [(25, 1), (25, 3), (50, 1), (50, 3), (50, 10), (200, 3)]:
        gate, plain = selected(runs, items, candidates)
        rows[f"{items} items, best of {candidates}"] = [plain, gate, selected(runs, items, candidates, 0.6)[0]]
    table("Selected, %", ["No-op, by a 2-point gain alone", "No-op, by this gate", "A real fix, by this gate"], rows)
