import io

import pytest
from rich.console import Console

from dokimi.report import markdown, sections, terminal
from dokimi.report.pairs import Pairs
from dokimi.run.analysis import recompute
from dokimi.run.diagnosis import diagnose
from support import runs


def analysed(cells, **fields):
    run = runs.run(cells, **fields)
    return type(run)(recompute(cells, run.result), cells, run.config, run.recall)


def tagged(baseline, skill, tags):
    cells = runs.records(baseline, skill)
    for cell in cells:
        cell.tags = tags(int(cell.item[1:]))
    return cells


def shown(run):
    console = Console(file=io.StringIO(), width=200)
    terminal.show(run, console)
    return " ".join(console.file.getvalue().split())


def test_groups_are_one_family_and_tiny_ones_cost_it_nothing():
    def tags(n):
        return {"category": "api" if n < 10 else "ops" if n < 20 else "rare", "persona": "the same for all"}

    run = analysed(tagged([0] * 10 + [100] * 12, [100] * 10 + [0] * 10 + [100] * 2, tags))
    rows = [(c.group, c.n, c.delta, c.verdict, c.p_adjusted) for c in run.result.families["Breakdowns"]]
    assert rows == [
        ("category: api", 10, 100, "helps", 2 * 2**-9),
        ("category: ops", 10, -100, "hurts", 2 * 2**-9),
        ("category: rare", 2, 0, None, None),
    ]
    assert run.result.comparisons[0].p_adjusted == 1
    assert "category: ops" in shown(run) and "category: rare" not in shown(run)
    report = markdown.render("", sections.summary(run, Pairs(run.records)))
    assert r"| category: rare | 2 | 0.0 | \- | \- | too few |" in report


def test_of_many_groups_the_terminal_shows_first_the_one_that_goes_against_the_whole():
    run = analysed(tagged([100] * 15 + [0] * 285, [0] * 15 + [100] * 285, lambda n: {"topic": f"t{19 - n // 15:02}"}))
    text = shown(run)
    assert len(run.result.families["Breakdowns"]) == 20
    assert text.count("topic: ") == 8 and text.split("topic: ")[1].startswith("t19")
    assert "12 more rows in the report" in text


def test_a_tag_that_names_items_is_no_breakdown():
    assert analysed(tagged([0] * 150, [100] * 150, lambda n: {"url": str(n)})).result.families == {}


@pytest.mark.parametrize(
    ("baseline", "skill", "words"),
    [
        ([100] * 19 + [0], [100] * 20, "Ceiling: baseline already scores 95.0"),
        ([0] * 20, [0] * 19 + [100], "Floor: no arm scores above 5.0"),
        ([0, 100] * 10, [100] * 4 + [0, 100] * 8, "18 of 20 items never discriminate between the arms: 8 always"),
        ([100] * 20, [0] * 20, None),
        ([0] * 20, [100] * 20, None),
    ],
)
def test_warnings(baseline, skill, words):
    run = analysed(runs.records(baseline, skill))
    found = list(diagnose(run.result, run.records))
    assert [warning[: len(words or "")] for warning in found] == ([words] if words else [])


def test_a_census_with_holes_exits_3():
    assert analysed(runs.records([50] * 10, [60] * 10), design="census").result.exit_status == 0
    assert analysed(runs.records([50] * 10, [60] * 5 + [None] * 5), design="census").result.exit_status == 3


def test_lost_trials_are_named_as_the_reason_for_incomplete():
    cells = runs.records([0] * 20, [100] * 20)
    cells += [runs.record(c.item, c.arm, c.score if c.arm == "baseline" else None, trial=1) for c in cells]
    run = analysed(cells)
    assert (run.result.comparisons[0].verdict, run.result.comparisons[0].lost) == ("incomplete", 0)
    assert "50.0% of the trials lack a score in one arm or both. No verdict is given past 10%." in shown(run)
