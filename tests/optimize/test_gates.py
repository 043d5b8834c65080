from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulations import optimizer as sim
from dokimi.core.errors import Halt
from dokimi.studies.optimize.gates import judge


def passing(count, items=50):
    return sim.measured(np.arange(items) < count)


def test_a_no_op_is_selected_in_at_most_one_campaign_in_twenty():
    gate, plain = sim.selected(200, 50, 5)
    assert gate <= 0.05 < 0.5 < plain


def test_more_candidates_need_more_evidence():
    assert judge(passing(10), passing(16), 2, candidates=1).passed
    assert not judge(passing(10), passing(16), 2, candidates=2).passed
    assert not judge(passing(10), passing(30), 50, candidates=1).passed


def test_two_points_may_be_lost_and_missing_cells_never_decide():
    assert judge(passing(30), passing(29), -2).passed
    assert not judge(passing(30), passing(28), -2).passed
    whole = passing(30)
    holed = replace(whole, records=[replace(one, grade=None) for one in whole.records[:2]] + whole.records[2:])
    with pytest.raises(Halt, match="incomplete"):
        judge(whole, holed, -2)
    with pytest.raises(Halt, match="unpaired"):
        judge(whole, replace(whole, records=[]), 2, candidates=1)
