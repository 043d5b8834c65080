"""How often the optimiser's probe gate selects a candidate, in simulated campaigns.

python benchmarks/optimize_gate.py [CAMPAIGNS]
"""

import sys
from collections import Counter

import numpy as np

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


if __name__ == "__main__":
    campaigns = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("items candidates no-op(2 points) no-op(gate) fix(gate)")
    for items, candidates in [(25, 1), (25, 3), (50, 1), (50, 3), (50, 10), (200, 3)]:
        gate, plain = selected(campaigns, items, candidates)
        print(f"{items} {candidates} {plain:.1%} {gate:.1%} {selected(campaigns, items, candidates, 0.6)[0]:.1%}")
