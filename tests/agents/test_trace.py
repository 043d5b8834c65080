import json

import pytest

from dokimi.content.traces.claude import ClaudeTrace
from dokimi.content.traces.figures import measure
from dokimi.content.traces.files import read_trace
from dokimi.core.errors import BadInput
from support.browser import browser, visit  # noqa: F401


def reply(key, fresh, output=1, cached=0, use=None, **row):
    block = (
        {"type": "tool_use", "id": use[0], "name": use[1], "input": use[2]} if use else {"type": "text", "text": "."}
    )
    usage = {"input_tokens": fresh, "output_tokens": output, "cache_read_input_tokens": cached}
    return {"type": "assistant", "message": {"id": key, "model": "m", "content": [block], "usage": usage}, **row}


def result(use, text, failed=False):
    block = {"type": "tool_result", "tool_use_id": use, "content": [{"type": "text", "text": text}], "is_error": failed}
    return {"type": "user", "message": {"content": [block]}}


COMPACTION = {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}, "uuid": "c"}
SESSION = [
    {"type": "user", "message": {"content": "Go."}},
    reply("m1", 200, cached=19_800, use=("a", "Read", {"file_path": "x"})),
    result("a", "x" * 5000),
    reply("m2", 45_000, use=("b", "Read", {"file_path": "x"})),
    result("b", "x" * 5000),
    reply("s1", 900_000, isSidechain=True),
    reply("m3", 100_000, use=("c", "<img src=x onerror=alert(1)>", {})),
    result("c", "broken", failed=True),
    COMPACTION,
    COMPACTION,
    {"type": "user", "message": {"content": "A summary."}, "isCompactSummary": True},
    reply("m4", 25_000, use=("d", "Read", {"file_path": "x"})),
    {"type": "assistant", "message": {"id": "e", "model": "<synthetic>", "usage": {"input_tokens": 0}}},
    {"type": "a-row-of-a-later-release"},
]


def lines(rows, end="\n"):
    return "".join(json.dumps(row) + end for row in rows)


@pytest.fixture
def figures(dokimi):
    return lambda content, window=None: measure(read_trace(dokimi.write("log.jsonl", content)), window)


def test_only_skills_that_the_model_is_shown_count_as_offered():
    init = {"type": "system", "subtype": "init", "skills": ["kiwi", "a-command-of-a-later-release"]}
    date, listing = (
        {"type": "attachment", "attachment": part}
        for part in ({"type": "date"}, {"type": "skill_listing", "names": ["kiwi"]})
    )
    for rows, offered in (([date, listing, init], {"kiwi"}), ([date, init], set()), ([init], {*init["skills"]})):
        trace = ClaudeTrace()
        trace.read([json.dumps(row).encode() for row in rows])
        assert trace.offered == offered


def test_a_message_in_three_rows_is_counted_once_with_all_its_tool_calls(figures):
    rows = [reply("m1", 50, output, use=(f"t{n}", "Grep", {"n": n})) for n, output in enumerate((1, 1, 30))]
    found = figures(lines(rows))
    assert (found.input_tokens, found.output_tokens, found.tool_calls, found.contexts) == (50, 30, 3, [50])


def test_the_figures_of_a_session(figures):
    found = figures(lines(SESSION), 200_000)
    assert (found.first, found.peak, found.final, found.growth, found.fill) == (20_000, 100_000, 25_000, 80_000, 0.5)
    assert [(one.after_call, one.trigger) for one in found.compactions] == [(3, "auto")]
    assert (found.subagent_calls, found.tool_calls, found.failures, found.repeats) == (1, 4, 1, 1)
    assert (found.result_characters, found.tools[0].name, found.tools[0].characters) == (10_006, "Read", 10_000)
    assert (found.cost_usd, found.unreadable_lines) == (None, 0)


def test_a_stream_gives_the_window_and_the_clis_own_totals(figures):
    totals = {"m": {"inputTokens": 90, "outputTokens": 40, "costUSD": 0.5, "contextWindow": 1000}}
    found = figures(lines([reply("m1", 50), {"type": "result", "modelUsage": totals}]))
    assert (found.input_tokens, found.output_tokens, found.cost_usd, found.fill) == (90, 40, 0.5, 0.05)


@pytest.mark.parametrize("content", ["\ufeff" + lines(SESSION, "\r\n"), lines(SESSION, "\n\n"), json.dumps(SESSION)])
def test_other_ways_to_save_a_log_give_the_same_figures(figures, content):
    assert figures(content) == figures(lines(SESSION))


def test_damaged_lines_are_counted(figures):
    found = figures(lines([*SESSION, {"type": "assistant", "message": 7}, 3]) + '{"type": "assi')
    assert (found.unreadable_lines, found.peak) == (3, 100_000)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no model call"),
        (lines([SESSION[0], reply("m1", 0)]), "no model call"),
        (json.dumps(SESSION, indent=2), "one JSON object on each line"),
        (lines(SESSION).encode("utf-16"), "UTF-16"),
    ],
    ids=["empty", "no call", "indented", "utf-16"],
)
def test_a_file_that_is_no_trace_is_refused(figures, content, message):
    with pytest.raises(BadInput, match=message):
        figures(content)


def test_the_report_has_a_bar_for_each_call_and_a_mark_for_each_compaction(dokimi, visit):  # noqa: F811
    dokimi.write("log.jsonl", lines(SESSION))
    done = dokimi("trace", "log.jsonl", "--out", "report")
    assert "started at 20,000 tokens, peaked at 100,000 and ended at 25,000" in done.text
    page = visit(dokimi.folder / "report/report.html")
    heights = [bar.bounding_box()["height"] for bar in page.locator(".growth rect").all()]
    assert [round(100 * height / max(heights)) for height in heights] == [20, 45, 100, 25]
    assert page.locator(".growth .compaction").count() == 1
    assert "<img src=x" in page.inner_text("main")


def test_another_report_is_not_overwritten(dokimi):
    dokimi.write("log.jsonl", lines(SESSION))
    kept = dokimi.write("run/report.md", "Mine.")
    assert dokimi("trace", "log.jsonl", "--out", "run").status == 2
    assert kept.read_text() == "Mine."
