import random
import subprocess
import sys
from dataclasses import replace

import pytest

from dokimi.core.chat import Usage
from dokimi.core.experiment import Stats
from dokimi.core.record import Attempt, Grade, Missing, Record
from dokimi.run.analysis import Scores, compare, summarize_arm
from dokimi.stats.verdicts import decide

LOST = "lost"


def arm(name, items):
    """Each item is a score, None (no score by nature), LOST, or a list of those for its trials."""
    records = []
    for item, trials in enumerate(items):
        for trial, score in enumerate(trials if isinstance(trials, list) else [trials]):
            end = {"missing": Missing("provider", "")} if score == LOST else {"grade": Grade(score)}
            records.append(Record(f"q{item}", name, trial, "?", **end))
    return records


def compared(records, design="paired"):
    return compare(records, [("skill", "baseline")], models={"skill": "m"}, stats=Stats(), design=design)


def versus(skill, baseline, design="paired"):
    return compared(arm("skill", skill) + arm("baseline", baseline), design)[0]


def summary(records):
    return summarize_arm(records, subject="m", harness="chat", notes=[])


def test_failed_rows_do_not_leave_one_arm_alone():
    result = versus([80, 80, LOST], [80, 80, 10])
    assert (result.delta, result.n, result.lost, result.verdict) == (0, 2, 1, "incomplete")
    assert (result.arm_mean, result.against_mean) == (80, 80)
    assert result.bounds == pytest.approx((-10 / 3, 30))


def test_trials_are_not_items():
    result = versus([[100] * 8], [[0] * 8])
    assert (result.n, result.p, result.verdict, result.model) == (1, 1, "inconclusive", "m")


def test_an_item_counts_once_however_many_of_its_trials_were_scored():
    skill = [[100, 100, 100], [0, LOST, LOST]]
    assert versus(skill, [[0] * 3] * 2).delta == summary(arm("skill", skill)).mean == 50


def test_the_same_scores_in_another_trial_order_are_a_tie():
    assert versus([[0.1, 0.2, 0.3]] * 10, [[0.3, 0.2, 0.1]] * 10).ties == 10


def test_a_cluster_counts_once():
    records = arm("skill", [100] * 30) + arm("baseline", [0] * 30)
    (result,) = compared([replace(record, cluster=f"page{int(record.item[1:]) % 3}") for record in records])
    assert (result.n, result.p, result.verdict, result.p_wilcoxon) == (30, 0.25, "inconclusive", 0.25)


def test_a_cluster_named_like_an_item_does_not_take_it_in():
    records = arm("skill", [100] * 6) + arm("baseline", [0] * 6)
    assert compared([replace(r, cluster="q1") if r.item == "q0" else r for r in records])[0].p == 2 / 2**6


@pytest.mark.parametrize(
    ("skill", "baseline", "verdict"),
    [
        ([100] * 19 + [LOST], [0] * 19 + [100], "helps"),
        ([100] * 6 + [0] * 13 + [LOST], [0] * 19 + [100], "incomplete"),
        ([100] * 6 + [0] * 13 + [LOST], [0] * 20, "helps"),  # The lost item can at worst be a tie.
        ([0] * 19 + [100], [100] * 6 + [0] * 13 + [LOST], "incomplete"),
        ([50] * 495 + [LOST] * 5, [50] * 500, "no_effect"),
        ([0] * 475 + [LOST] * 25, [0] * 500, "incomplete"),
        ([100] * 90 + [LOST] * 10, [0] * 100, "helps"),
        ([100] * 89 + [LOST] * 11, [0] * 100, "incomplete"),
        ([50] * 19 + [LOST], [50] * 20, "inconclusive"),
        ([[60, 60]] * 19 + [[60, LOST]], [[40, 40]] * 20, "helps"),
        ([[51, 51]] * 19 + [[51, LOST]], [[50, 50]] * 20, "incomplete"),
        ([[100, LOST]] * 40, [[0, 0]] * 40, "incomplete"),
        ([LOST] * 3, [LOST] * 3, "incomplete"),
    ],
)
def test_a_claim_must_survive_the_missing_cells(skill, baseline, verdict):
    assert versus(skill, baseline).verdict == verdict


def test_skipped_and_unscorable_items_are_not_lost():
    result = versus([100] * 10 + [None, None, 100, LOST], [0] * 10 + [None, LOST])
    assert (result.n, result.lost, result.bounds, result.verdict) == (10, 0, None, "helps")


def test_no_pairs_give_no_figures():
    for result in (versus([], []), versus([LOST], [50]), versus([None], [None])):
        assert (result.n, result.delta, result.ci, result.p, result.p_adjusted) == (0, None, None, None, None)
    assert compare([], [], models={}, stats=Stats(), design="paired") == []


def test_a_census_has_deltas_alone_and_a_descriptive_suite_none():
    result = versus([90] * 20, [70] * 20, "census")
    assert (result.delta, result.ci, result.p, result.p_t, result.verdict) == (20, None, None, None, None)
    assert compared(arm("skill", [90]) + arm("baseline", [70]), "descriptive") == []


def test_an_interaction_spans_twice_the_range():
    scores = Scores(arm("both", [100] * 9) + arm("baseline", [100] * 9) + arm("a", [0] * 9) + arm("b", [0] * 9))
    (result,) = decide([scores.contrast(["both", "baseline"], ["a", "b"])])
    assert (result.delta, result.ci[1], result.verdict) == (200, 200, "helps")


def test_the_order_of_records_changes_nothing():
    rng = random.Random(0)

    def items():
        return [[LOST if rng.random() < 0.02 else rng.uniform(0, 100) for _ in range(3)] for _ in range(80)]

    records = [replace(r, cluster=r.item[-1]) for r in arm("skill", items()) + arm("baseline", items())]
    assert compared(rng.sample(records, len(records))) == compared(records)
    assert summary(rng.sample(records[:240], 240)) == summary(records[:240])


def test_an_arms_summary():
    answer, grade = Usage(1, 100, 10, 40, cost_usd=0.5, served=("m-1",)), Usage(1, 7, 3, cost_usd=0.25, served=("j",))
    attempt = Attempt("a", metrics={"turns": 2}, usage=answer)
    empty = Attempt("", "empty", {"turns": 5}, usage=answer)
    result = summary(
        [
            Record("1", "a", 0, "?", attempt=attempt, grade=Grade(80, {"style": 9}, usage=grade), attempt_reused=True),
            Record("2", "a", 0, "?", attempt=empty, grade=Grade(None)),
            Record("3", "a", 0, "?", attempt=attempt, missing=Missing("unreadable", "", grade)),
            Record("4", "a", 0, "?", missing=Missing("provider", "", Usage(3, cost_usd=None))),
        ]
    )
    assert (result.mean, result.cells, result.scored, result.missing) == (80, 4, 1, 2)
    assert (result.causes, result.outcomes) == ({"unreadable": 1, "provider": 1}, {"empty": 1})
    assert (result.metrics, result.served) == ({"turns": 3, "style": 9}, ["m-1"])
    assert (result.answering.calls, result.answering.cached_tokens, result.answering.cost_usd) == (6, 120, None)
    assert (result.judging.calls, result.judging.input_tokens, result.judging.cost_usd) == (2, 14, 0.5)
    assert (result.attempts_reused, result.grades_reused) == (1, 0)


def test_an_arms_interval_is_never_a_point_and_an_unscored_arm_has_no_mean():
    assert summary(arm("a", [100] * 10)).ci == pytest.approx((69.2, 100), abs=0.6)
    for records in ([], arm("a", [LOST, None])):
        assert (summary(records).mean, summary(records).ci) == (None, None)


def test_loading_the_analysis_does_not_load_scipy():
    code = "import sys, dokimi.run.analysis; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
