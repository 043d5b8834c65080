"""What an arm claims to deliver reaches the model, and the answer key never does."""

import json

import pytest

from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput
from support import world
from support.provider import completion, text_of
from support.reader import caller, reader

LOAD = ("load_skill", {"name": "kiwi"})


def skill(name, description="Ports."):
    return f"---\nname: {name}\ndescription: {description}\n---\nText.\n"


@pytest.mark.parametrize(("loads", "verdict"), [(0, "inconclusive"), (5, "inconclusive"), (50, "no_effect")])
def test_a_tie_is_no_effect_only_if_the_content_was_seen(run, dokimi, provider, loads, verdict):
    world.write(dokimi, 100)
    loader = caller(LOAD, when=lambda number: number < loads)
    # Both arms know one answer, since a tie at zero is never "no effect".
    provider.script = lambda request: world.port(99) if "service 99 " in text_of(request) else loader(request)
    (comparison,) = run("+arms.s=skill-agent:kiwi").result.comparisons
    assert (comparison.delta, comparison.verdict, comparison.reached_share) == (0, verdict, loads / 100)
    assert comparison.items_needed is None


@pytest.mark.parametrize("arm", ["docs:good+docs:bad", "docs:bad+docs:good"])
def test_one_source_does_not_hide_another_that_never_delivers(run, dokimi, provider, arm):
    dokimi.write("good/a.md", "Each service has a port.")
    dokimi.write("bad/a.md", "Zebras graze.")
    provider.script = reader
    result = run(f"+arms.d={arm}").result
    assert (result.comparisons[0].verdict, result.arms["d"].causes) == ("incomplete", {"undelivered": 8})


def test_eval_files_and_fixtures_are_not_offered(plan, dokimi):
    dokimi.write("kiwi/evals/files/fig/SKILL.md", skill("fig"))
    for name in ("evals.json", "Eval.yaml", "data/trigger_eval_set.json"):
        dokimi.write(f"kiwi/{name}", "TEAL-92")
    (offered,) = plan("+arms.c=skill-catalog:.").arms["c"].context.skills
    assert [file.path for file in offered.files] == ["SKILL.md"]


@pytest.mark.parametrize(
    "arm", ["docs:kiwi/evals", "agent:kiwi/evals/key.md", "docs:evals.json", "profile:questions.json"]
)
def test_an_answer_key_cannot_be_named_as_an_artifact(plan, dokimi, arm):
    dokimi.write("kiwi/evals/key.md", "TEAL-92")
    dokimi.write("evals.json", "TEAL-92")
    with pytest.raises(BadInput, match="answer key"):
        plan(f"+arms.a={arm}")


@pytest.mark.parametrize(
    "words",
    [
        '--header "Authorization: Bearer hunter2"',
        "-H X-Api-Key:hunter2",
        "pg://me:hunter2@db/x",
        "db/?a=1&token=hunter2",
    ],
)
def test_a_servers_command_may_hold_no_secret(plan, words):
    with pytest.raises(BadInput, match="may hold a secret") as error:
        plan(f"+arms.m='mcp:cmd=python3 server.py {words}'")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["+arms.a='mcp:cmd=python3 server.py --fast+skill:kiwi'"], "Put `mcp:` last"),
        (["+arms.a=model:big", "every_arm=[model:small]"], "would replace this arm's model"),
        (["+arms.a=harness:agent+skill:kiwi", "every_arm=[harness:chat]"], "would replace this arm's harness"),
    ],
)
def test_no_part_of_an_arm_is_dropped_silently(plan, words, message):
    with pytest.raises(BadInput, match=message):
        plan(*words)


def test_a_command_that_only_resembles_a_secret_is_accepted():
    for words in ('--header "Authorization: Bearer ${TOKEN}"', "turkey:app", "git+https://host:8080/a@main"):
        assert Arm.build(f"mcp:cmd=serve {words}").cmd == f"serve {words}"


def test_a_long_listing_is_kept_once(run, dokimi):
    for number in range(40):
        dokimi.write(f"many/s{number}/SKILL.md", skill(f"s{number}", "Ports. " * 30))
    finished = run("+arms.c=skill-catalog:many")
    files = [record.attempt.files for record in finished.records if record.arm == "c"]
    (listing,) = {each["tools.json"] for each in files}
    assert "s39" in json.loads(finished.recall(listing))[0]["function"]["description"]
    assert max(len(finished.recall(each["trajectory.json"])) for each in files) < 1000


def eager(request):
    """Calls the first tool once, then repeats all that it was shown."""
    if request.get("tools") and not any(message["role"] == "tool" for message in request["messages"]):
        tool, asked = request["tools"][0]["function"], request["messages"][-1]["content"]
        schema = tool["parameters"]
        arguments = {name: schema["properties"][name].get("enum", [asked])[0] for name in schema.get("required", ())}
        return completion(calls=[(tool["name"], arguments)])
    return text_of(request)


@pytest.mark.parametrize(
    ("name", "more", "helped"),
    [
        ("onetbb_mcp", [], ["server"]),
        ("onetbb_docs", [], ["docs", "skill", "both"]),
        ("onetbb_agent", [], ["skill", "docs"]),
        ("onetbb_harnesses", [], []),
        ("onetbb_terse", [], []),
        ("onetbb_models", ["arms.opus=model:big", "~arms.opus_with_skill"], ["skill"]),
        ("skill_selection", ["trials=1"], []),
        ("tool_preference", ["trials=1"], ["first"]),
    ],
)
def test_the_shipped_examples_run(dokimi, provider, name, more, helped):
    provider.script = eager
    result = dokimi.run(f"+experiment={name}", *provider.model(), *more).result
    assert all(arm["scored"] and not arm["missing"] for arm in result["arms"].values())
    assert [each["arm"] for each in result["comparisons"] if each["verdict"] == "helps"] == helped
