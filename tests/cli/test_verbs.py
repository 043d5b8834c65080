import json

import pytest
import yaml

from dokimi.cli.main import parse
from support import world

KEY = "sk-dummy-0123456789"


def test_the_plan_prices_the_run_and_names_the_missing_key(dokimi):
    words = [*world.write(dokimi), "model=haiku", "judge=sonnet"]
    dokimi.write("kiwi/scripts/run.sh", "true")
    plan = dokimi("plan", *words)
    assert plan.status == 0 and "ANTHROPIC_API_KEY: MISSING" in plan.text and "$0." in plan.text
    assert "total 80" in plan.text and "SKILL.md" in plan.text and "scripts/run.sh" in plan.text
    assert "ANTHROPIC_API_KEY" in dokimi.run(*words, status=2).text
    assert not (dokimi.folder / "out1").exists()


def test_a_plan_has_one_json_form_for_a_run_and_a_sweep(dokimi):
    words = [*world.write(dokimi), "judge=sonnet", "--json"]
    plan = json.loads(dokimi("plan", *words, "model=haiku").stdout)
    (job,) = plan["jobs"]
    assert (plan["calls"], job["attempts"], job["missing_variables"]) == (80, 40, ["ANTHROPIC_API_KEY"])
    assert plan["cost_usd"] == pytest.approx(sum(use["cost_usd"] for use in job["usage"])) and plan["cost_usd"] > 0
    assert json.loads(dokimi("--plan", *words, "model=haiku").stdout) == plan
    finished = dokimi("plan", "-m", *words, "model=haiku", "trials=1,2,0")
    sweep = json.loads(finished.stdout)
    assert (finished.status, sweep["calls"]) == (2, 240)
    assert [(job["overrides"], job.get("calls"), bool(job["problem"])) for job in sweep["jobs"]] == [
        (["trials=1"], 80, False),
        (["trials=2"], 160, False),
        (["trials=0"], None, True),
    ]


def test_the_plan_counts_only_what_the_store_lacks(dokimi, provider):
    words = [*world.write(dokimi), *provider.model()]
    assert "40 attempts" in dokimi("plan", *words).text and not (dokimi.folder / ".dokimi").exists()
    assert dokimi(*words).status == 0 and len(list(dokimi.folder.glob("runs/*/result.json"))) == 1
    assert "0 attempts and 40 grades" in dokimi("plan", *words, *provider.judge()).text


def test_no_key_reaches_the_results(dokimi, provider):
    finished = dokimi.run(*world.write(dokimi), *provider.model(), "model.key_env=MY_KEY", env={"MY_KEY": KEY})
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in dokimi.folder.rglob("*") if path.is_file())
    assert any("skill kiwi" in source["role"] for source in finished.result["receipt"]["sources"])


def test_a_sweep_runs_each_model_even_over_an_inline_node(dokimi, provider):
    words = world.write(dokimi)
    for name in "ab":
        dokimi.write(f"conf/model/{name}.yaml", {"kind": "endpoint", "name": name, "base_url": provider.url})
    dokimi.write("m.yaml", {"model": {"kind": "endpoint", "name": "inline", "base_url": provider.url}})
    assert dokimi("-m", "m.yaml", *words, "model=a,b", "out=sweep").status == 0
    assert provider.counts() == {"a": 40, "b": 40}
    assert len(list(dokimi.folder.glob("sweep/*/result.json"))) == 2


def test_hydras_flags_work(dokimi):
    config = yaml.safe_load(dokimi("+experiment=onetbb_skill", "--cfg", "job", "model=haiku", "trials=3").stdout)
    assert "haiku" in config["model"]["name"] and config["trials"] == 3
    assert "experiment/onetbb_skill" in dokimi("+experiment=onetbb_skill", "--info", "defaults").text
    assert "Hydra" in dokimi("--hydra-help").text


def test_json_is_all_that_is_printed(dokimi, provider):
    words = [*world.write(dokimi), *provider.model(), *provider.judge(), "--json"]
    assert json.loads(dokimi(*words, "--out", "a").stdout) == json.loads((dokimi.folder / "a/result.json").read_text())
    swept = dokimi("-m", *words, "seed=1,2", "gate.min_score=99")
    assert swept.status == 1 and len(json.loads(swept.stdout)["jobs"]) == 2
    assert json.loads(dokimi("verify", "a", "--json").stdout)["figures"] == []
    assert json.loads(dokimi("audit", "a", "items=2", "--json").stdout)["calls"] > 0


def test_out_has_two_spellings_and_no_flag_is_guessed():
    assert parse(["export", "a", "out=b.csv"]).out == parse(["export", "a", "--out", "b.csv"]).out
    assert parse(["--out", "b", "trials=2"]).words == parse(["--out=b", "trials=2"]).words == ["out=b", "trials=2"]
    with pytest.raises(SystemExit):
        parse(["novelty", "kiwi", "--budget", "0.5"])


def test_help_lists_the_verbs_and_a_wrong_one_is_named(dokimi):
    assert "plan Resolve, check and price" in dokimi("--help").text
    wrong = dokimi("plann")
    assert wrong.status == 2 and 'Did you mean "plan"?' in wrong.text


@pytest.mark.parametrize(
    ("keys", "model", "judge"),
    [
        (["ANTHROPIC_API_KEY"], "haiku", "sonnet"),
        (["OPENAI_API_KEY"], "gpt", "gpt"),
        (["GEMINI_API_KEY"], "gemini", "gemini"),
        (["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "haiku", "gpt"),
        ([], "local", None),
    ],
)
def test_init_writes_a_manifest_that_plans_as_it_stands(dokimi, keys, model, judge):
    world.write(dokimi)
    dokimi.write("kiwi/evals/evals.json", json.loads((dokimi.folder / "questions.json").read_text()))
    env = dict.fromkeys(keys, KEY)
    assert "To fill in" not in dokimi("init", "kiwi", env=env).text
    manifest = yaml.safe_load((dokimi.folder / "kiwi/dokimi.yaml").read_text())
    assert model in manifest["model"] and manifest.get("judge") == judge
    plan = dokimi("plan", "kiwi/dokimi.yaml", env=env)
    assert plan.status == 0 and "MISSING" not in plan.text


def test_init_says_what_to_fill_in_and_overwrites_nothing(dokimi):
    world.write(dokimi)
    assert "To fill in: add 20 or more questions" in dokimi("init", "kiwi").text
    assert dokimi("kiwi/dokimi.yaml").status == 2
    assert "exists already" in dokimi("init", "kiwi").text
