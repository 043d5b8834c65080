"""How often a sweep says that an effect differs by model, on pass/fail scores: the table of docs/sweeps.md."""

from types import SimpleNamespace

import numpy as np

from benchmarks.simulations import table
from dokimi.core.experiment import Stats
from dokimi.core.record import Grade, Record
from dokimi.studies.across import compare_effects

CASES = {
    "No effect on three like models": [(0.5, 0), (0.5, 0), (0.5, 0)],
    "+10 points on models that score 5, 50 and 85": [(0.05, 0.1), (0.5, 0.1), (0.85, 0.1)],
    "+30, +10 and 0 points": [(0.4, 0.3), (0.5, 0.1), (0.6, 0)],
}


def simulated_run(random, ease, score, lift):
    """Items are easy or hard for every model alike, and each attempt is a new draw."""
    records = []
    for arm, mean in (("baseline", score), ("skill", score + lift)):
        passed = random.random(len(ease)) < mean + ease * min(mean, 1 - mean)
        records += [Record(str(n), arm, 0, "", grade=Grade(100.0 * each)) for n, each in enumerate(passed)]
    return SimpleNamespace(records=records, result=SimpleNamespace(looks=None))


def rate(models, items, sweeps):
    random, found = np.random.default_rng(0), 0
    for _ in range(sweeps):
        ease = random.uniform(-1, 1, items)
        runs = {str(n): simulated_run(random, ease, *model) for n, model in enumerate(models)}
        found += min(c.p_adjusted for c in compare_effects(runs, "skill", "baseline", Stats())) <= 0.05
    return found / sweeps


def main(runs=1000):
    rows = {name: [f"{rate(models, items, runs):.1%}" for items in (30, 200)] for name, models in CASES.items()}
    table("True effects", ["30 items", "200 items"], rows)
