import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from dokimi.core.chat import Usage
from dokimi.core.record import Attempt, Missing
from dokimi.core.result import Figure, Stop, Table
from dokimi.report import numbers, terminal
from dokimi.report.blocks import from_table
from support.runs import comparison, record, records, run


def printed(subject, show=terminal.show, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    show(subject, console)
    return console.file.getvalue()


def words(subject, show=terminal.show):
    text = printed(subject, show)
    assert all(len(line) <= 80 and line == line.rstrip() for line in text.splitlines())
    assert "None" not in text
    return " ".join(text.split())


def test_the_verdict_names_the_model_and_prices_the_lift():
    text = words(run(config={"description": "Do ports help?"}))
    assert "Do ports help?" in text
    assert "HELPS: On tiny-model, skill scores higher than baseline." in text
    assert "+50.0 points, 95% interval +12.3 to +81.2, p = 0.031" in text
    assert "+400 input and 0 output tokens; $4.00 more per 1,000" in text
    assert "baseline 30.0 10 0 1,000 200 $0.010 skill 80.0 10 0 5,000 200 $0.050" in text
    assert "Each item" not in text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"verdict": "hurts"}, "HURTS: On tiny-model, skill scores lower"),
        ({"verdict": "no_effect", "p_adjusted": 0.05}, "significant, but smaller than the margin"),
        (
            {"verdict": "inconclusive", "items_needed": 1200},
            "About 1,200 items in all, if they go like these, should settle it",
        ),
        ({"verdict": "incomplete", "lost": 2, "bounds": (-0.01, 60)}, "anything from -0.01 to +60.0"),
        ({"verdict": "incomplete", "n": 0, "delta": None, "ci": None}, "No item has a score in both arms"),
    ],
)
def test_each_verdict_is_explained(fields, expected):
    assert expected in words(run(comparisons=[comparison(**fields)]))


def test_missing_cells_have_a_cause_and_do_not_make_an_arm_look_cheap():
    stopped = Stop(cause="quota", detail="Out of credit.")
    cells = records([0] * 8, [100] * 2 + [None] * 6)
    text = words(run(cells, comparisons=[comparison(verdict="incomplete", n=2, lost=6)], stopped=stopped))
    assert "The run stopped early (quota): Out of credit." in text
    assert "No pair for 6 of 8 items. No verdict is given past 10%. Missing cells: 6 provider_error." in text
    assert "provider_error: 6 in skill. Item q2: HTTP 503" in text
    assert "+400 input" in text


def test_unknown_is_not_zero():
    cells = records([0] * 6, [100] * 6)
    cells[1].attempt = Attempt("a", usage=Usage(1, None, None, cost_usd=None))
    text = words(run(cells, cost_usd=None))
    assert "skill 100.0 6 0 unknown unknown unknown" in text
    assert "tokens unknown; cost unknown" in text
    assert "$0 " not in text


def test_few_items_are_listed_with_advice():
    text = words(run(records([0, 100, None], [100, 50, 0])))
    assert "q0 0.0 100.0 q1 100.0 50.0 q2 missing 0.0" in text
    assert "Add items to the suite" in text


def test_designs_without_a_verdict():
    alone = words(run([record("q", "baseline", 40)], comparisons=[]))
    assert "nothing to compare" in alone
    assert "gives no verdict" in words(run(comparisons=[], design="descriptive"))
    counted = comparison(verdict=None, ci=None, p=None, p_adjusted=None)
    census = words(run(comparisons=[counted], design="census", families={"By section": [counted]}))
    assert "+50.0 points 80.0 against 30.0" in census
    assert "p =" not in census
    assert "unknown" not in census


def test_reuse_outcomes_and_the_other_sections():
    subject = run(
        families={"Interactions": [comparison(arm="both", verdict="no_effect", delta=1, ci=(-2, 4))]},
        tables=[Table(title="Routing", columns=["Arm", "Recall"], rows=[["skill", Figure(value=80, ci=(70, 90))]])],
        excluded={f"t{n}": "the oracle fails" for n in range(100)},
        warnings=["The skill quotes an answer."],
    )
    arm = subject.result.arms["baseline"]
    arm.attempts_reused, arm.grades_reused, arm.outcomes, arm.metrics = 10, 9, {"empty": 2}, {"use_rate": 0.998}
    text = words(subject)
    for expected in (
        "Reused from the store: 10 attempts (10 baseline) and 9 grades.",
        "baseline: 2 empty",
        "use_rate 99.8% -",
        "both vs baseline 10 +1.0 -2.0 to +4.0 0.031 no effect",
        "skill 80.0 (70.0 to 90.0)",
        "t39: the oracle fails The first 40 of 100.",
        "The skill quotes an answer.",
    ):
        assert expected in text


@pytest.mark.parametrize("columns", [2, 3, 4, 12])
def test_a_wide_table_splits_no_figure(columns):
    row = ["a-long-name-" * 5, *[1_234_567_890_123] * columns]
    table = Table(title="", columns=["Name", *(f"c{n}" for n in range(columns))], rows=[row])
    assert words(from_table(table), terminal.show_blocks).count("1,234,567,890,123") == columns


def test_text_cannot_steer_the_terminal():
    text = "[link=x][red]:smile:\x1b]0;title\x07\x9b2J\r\u202e\n::error::x"
    cells = [record(text, text, None, missing=Missing(text, text))]
    compared = [comparison(arm=text, model=text)]
    subject = run(cells, {"description": text}, name=text, warnings=[text], comparisons=compared)
    output = re.sub(r"\x1b\[[\d;]*m", "", printed(subject, force_terminal=True))
    assert not re.search("[\x1b\x07\x9b\r\u202e]", output)
    assert r"[link=x][red]:smile:\x1b]0;title\x07\x9b2J\r\u202e ::error::x" in output
    assert printed(terminal.plain("[red]\x1b"), lambda text, console: console.print(text)) == "[red]\\x1b\n"


def test_text_is_no_command_to_a_ci_runner():
    text = printed(run(config={"description": "::stop-commands::x ##[error]y"}))
    assert "\n\\::stop-commands::x ##\\[error]y\n" in text


def test_an_ascii_console_gets_a_report():
    file = io.TextIOWrapper(io.BytesIO(), "ascii")
    terminal.show(run(name="名前"), Console(file=file, width=80))
    assert b"HELPS" in file.buffer.getvalue()


near = st.builds(lambda line, gap: line + gap, st.sampled_from([-5, 0, 5]), st.floats(-0.1, 0.1))


@given(near, near)
def test_rounding_keeps_an_interval_on_its_side_of_zero_and_the_margin(one, other):
    ci = min(one, other), max(one, other) + 1e-6
    shown = [float(end) for end in numbers.lift(comparison(ci=ci), 5)[1].split(" to ")]
    assert shown[0] < shown[1]
    for end, exact in zip(shown, ci, strict=True):
        assert [(end > line, end < line) for line in (-5, 0, 5)] == [(exact > x, exact < x) for x in (-5, 0, 5)]


@pytest.mark.parametrize(("p", "shown"), [(0.05004, "0.05004"), (0.04996, "0.04996"), (0, "<0.0001"), (1, "1.00")])
def test_rounding_keeps_a_p_value_on_its_side_of_alpha(p, shown):
    assert numbers.p_value(p, 0.05) == shown
