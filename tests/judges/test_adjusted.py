"""The simulations of benchmarks/simulations/judges.py with fewer runs, and the length adjustment."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulations import judges as sim
from dokimi.judges._figures import length_adjusted
from dokimi.stats.adjusted import at_equal_length
from support import runs


@pytest.mark.parametrize("size", [10, 100])
@pytest.mark.parametrize("world", sim.WORLDS)
def test_people_restore_the_coverage_that_a_biased_judge_loses(world, size):
    found = sim.simulate(world, size, 200)
    assert found["judge"].coverage < 0.2
    assert found["corrected"].coverage >= 0.93
    assert found["corrected"].width < (0.8 if (world, size) == (sim.generous, 100) else 1.05) * found["people"].width


@pytest.mark.parametrize("size", [10, 100])
def test_the_delta_at_equal_length_is_covered(size):
    rng, covered = np.random.default_rng(size), 0
    for _ in range(200):
        longer = rng.normal(0.3, 0.15, size)
        ci = at_equal_length(5 + 40 * longer + rng.normal(0, 15, size), longer, np.arange(size)).ci
        covered += ci[0] <= 5 <= ci[1]
    assert covered >= 186


def test_an_arm_that_is_always_equally_much_longer_cannot_be_adjusted():
    assert at_equal_length(np.arange(30.0), np.full(30, 0.4), np.arange(30)).value is None


def test_a_character_more_in_right_answers_is_no_difference_in_length():
    cells = runs.records([0] * 30, [100] * 10 + [0] * 20)
    for cell in cells:
        cell.attempt = replace(cell.attempt, text="x" * (1001 if cell.score else 1000))
    (table,) = length_adjusted(runs.run(cells).result, cells)
    assert table.rows[0][2] == table.rows[0][3]
