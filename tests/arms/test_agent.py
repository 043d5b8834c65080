import json

import pytest

from dokimi.core.errors import BadInput
from dokimi.harnesses._loop import bounded
from support import world
from support.provider import completion
from support.reader import caller, reader, told

ARM = "+arms.s=skill-agent:kiwi"
LOAD = ("load_skill", {"name": "kiwi"})


def read(file, **more):
    return "load_skill", {"name": "kiwi", "file": file, **more}


@pytest.fixture(autouse=True)
def kiwi(plan, dokimi):
    dokimi.write("kiwi/references/ports.md", " ".join(map(world.port, range(8))))
    dokimi.write("kiwi/evals/key.md", "THE KEY")


def test_with_no_tools_it_sends_what_chat_sends(run, provider):
    for harness in ("chat", "agent"):
        run("+arms.s=skill:kiwi", f"harness={harness}")
    sent = list(map(json.dumps, provider.requests))
    assert len(sent) == 32 and sorted(sent[:16]) == sorted(sent[16:])


def test_a_skill_and_its_references_load_on_demand_and_are_recorded(run, provider):
    provider.script = caller(LOAD, read("./references/ports.md"), when=lambda number: number < 4)
    finished = run(ARM)
    arm, attempt = finished.result.arms["s"], finished.records[1].attempt
    assert (arm.mean, arm.metrics["skill_use_rate"]) == (50, 0.5)
    assert "the model used the skill on 4 of 8 items" in arm.notes
    assert not any(world.MARK in json.dumps(r) for r in provider.requests if len(r["messages"]) == 1)
    assert attempt.extra["tool_calls"][0] == {"name": "load_skill", "arguments": {"name": "kiwi"}, "turn": 1}
    trajectory = json.loads(finished.recall(attempt.files["trajectory.json"]))
    assert [step["source"] for step in trajectory["steps"]] == ["user", "agent", "agent", "agent"]
    assert world.MARK in trajectory["steps"][1]["observation"]["results"][0]["content"]
    assert trajectory["final_metrics"]["total_prompt_tokens"] == attempt.usage.input == 300


def test_a_tie_is_told_from_never_loaded(run, provider):
    provider.script = reader
    result = run(ARM).result
    assert result.arms["s"].metrics["skill_use_rate"] == 0
    assert any("In s, the model never used the skill" in warning for warning in result.warnings)


def test_mistakes_are_told_to_the_model_and_evals_are_out_of_reach(run, provider):
    mistakes = [read("evals/key.md"), read("../questions.json"), ("load_skill", {"name": "fig"}), ("shell", {})]
    provider.script = caller(*mistakes)
    arm = run(ARM).result.arms["s"]
    assert (arm.scored, arm.mean, arm.metrics["skill_use_rate"]) == (8, 0, 0)
    assert [text[:6] for text in told(provider)] == ["Error:"] * 4 and "THE KEY" not in json.dumps(provider.requests)


def test_a_long_reference_is_read_in_parts(run, provider, dokimi):
    dokimi.write("kiwi/long.md", "word " * 7000 + "END")
    provider.script = caller(read("long.md"), read("long.md", part=2))
    run(ARM)
    assert "[Part 1 of 2." in told(provider)[0] and "END" in told(provider)[1]


@pytest.mark.parametrize(("obeys", "outcomes"), [(True, {}), (False, {"turn_limit": 8})])
def test_the_turn_limit_forces_an_answer(run, provider, obeys, outcomes):
    provider.script = lambda r: "Done." if obeys and r.get("tool_choice") == "none" else completion(calls=[LOAD])
    arm = run(ARM, "+arms.baseline=null", "harness=agent", "harness.max_turns=2").result.arms["s"]
    assert (arm.outcomes, arm.scored, arm.answering.calls, arm.metrics["turn_limit_rate"]) == (outcomes, 8, 24, 1)


def test_cut_output_says_so_and_keeps_both_ends():
    assert (
        bounded("a" * 500 + "END", 100) == f"{'a' * 75}\n[Cut: 403 of 503 characters are left out here.]\n{'a' * 22}END"
    )


@pytest.mark.parametrize("arm", ["skill-agent:kiwi", "agent:kiwi", "agent:mcp:cmd=sh"])
def test_a_harness_without_tools_is_refused_in_the_plan(plan, arm):
    with pytest.raises(BadInput, match="harness=agent"):
        plan(f"+arms.s='{arm}'", "harness=chat")
