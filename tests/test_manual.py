"""The manual is run. Each command goes as far as it can with a loopback model, and no container or agent CLI."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tomllib
from typing import get_args

import pytest
import yaml
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from dokimi.cli import options
from dokimi.cli.main import dispatch, parse, parser_for, verbs
from dokimi.config.build import build, load
from dokimi.config.compose import Composer, first_of_each, parse_overrides
from dokimi.config.sources import SHIPPED
from dokimi.core import registry
from dokimi.core.experiment import Experiment
from dokimi.core.plugin import Plugin
from dokimi.studies.optimize.agents import Optimizer
from support import manual, world
from support.command import COMMAND, ROOT, Dokimi
from support.provider import Provider, text_of

TUTORIAL = ROOT / "docs/tutorial.md"
each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)

# The files that commands name are the manual's own examples, found by how they start.
EXAMPLES = {
    "groups.yaml": "schema_version: tool_preference_groups",
    "products.yaml": "products:",
    "subject.toml": "[subject]",
    "set.json": '[{"query"',
    "explore_tasks/backoff.yaml": "id: backoff",
    "questions.json": '{"questions": [',
    "web.csv": "ID,Question",
    "atoms.json": '{"format": "atoms.v1"',
    ".agent-eval/repo-eval.yaml": "schema: repo_manifest.v1",
}
PLACEHOLDERS = {"RUN": "runs/first", "A": "runs/first", "B": "runs/second", "RUNS...": "runs", "ROOT": "../skills"}
PLACEHOLDERS |= {"SOURCE": ".", "suite.source=SOURCE": "suite.source=.", "+experiment=NAME": "+experiment=aa"}
PLACEHOLDERS |= {
    "path/to/manifest.yaml": "my-skill/dokimi.yaml",
    "model.base_url=URL": "model.base_url=http://localhost",
}
# What is incomplete, or needs a campaign, a scored sheet, a plugin or an agent's own files, has its words checked.
PARSED = re.compile(r"\.\.\.( |$)(?<!RUNS\.\.\. )|MANIFEST|^optimize|^repo reach|--scores|glossary|\.claude/|^--")
# What cannot be planned without another program or an extra is composed.
COMPOSED = re.compile(r"=(claude_code|codex|harbor|ragas|ray)\b|\.gguf")
# The shipped examples have tests of their own.
PLANNED = re.compile(r"\+experiment=|endpoint|\.toml")
# Anything else, such as a container, a server or a cluster, is only planned.
RUNNABLE = {
    "questions",
    "atoms",
    "docs",
    "triggers",
    "tool_pairs",
    "explore",
    "chat",
    "agent",
    "nop",
    "oracle",
    "skill",
}
RUNNABLE |= {"baseline", "placebo", "skill-catalog", "snapshot", "harness", "checks", "rubric", "panel", "endpoint"}
RUNNABLE |= {"local", "selection", "citations", "static"}


def answer(request):
    """A model that knows only what it is shown, and a judge that likes everything."""
    if form := request.get("response_format"):
        return json.dumps(world.instance(form["json_schema"]["schema"], True))
    return text_of(request)[:2000]


def point_presets(folder, provider):
    for name in ("local", "haiku", "sonnet", "opus", "gpt", "gemini"):
        node = {"kind": "endpoint", "name": name, "base_url": provider.url, "max_tokens": 9}
        Dokimi(folder, folder).write(f"model/{name}.yaml", node | {"price": {"input": 0.1, "output": 0.1}})


def shell(script, folder, env):
    git = {f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    env = env | git | {"PATH": f"{COMMAND.parent}:{os.defpath}"}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, script + done.stdout + done.stderr
    return done.stdout


def test_the_tutorial_runs_as_written(dokimi, provider):
    provider.script = answer
    point_presets(dokimi.folder / "conf", provider)
    printed = shell("git init -q", dokimi.folder, dokimi.env)
    for fence in manual.fences(TUTORIAL):
        if fence.file:
            dokimi.write(fence.file, fence.text)
        elif fence.language == "sh":
            script = re.sub(r"(?m)^(.*?) +# exits with (\d)$", r"s=0; \1 || s=$?; test $s = \2", fence.text)
            printed = shell(script, dokimi.folder, dokimi.env)
        else:  # The figures and the model's name are those of a real model.
            for line in fence.text.splitlines():
                words = re.sub(r"[\d.]*\d|SmolLM\S*\w", "@", re.escape(" ".join(line.split())).replace(r"\.", "."))
                assert re.search(words.replace("@", r"\S+"), " ".join(printed.split())), printed
    assert (dokimi.folder / "out/junit.xml").is_file()
    questions = json.loads((dokimi.folder / "kiwi/evals/evals.json").read_text())["evals"]
    assert len(provider.requests) == 4 * len(questions), (
        "the baseline, the skill, the placebo and the cut skill, once each"
    )


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """A checkout with all that the manual's commands name, beside a catalog and a source tree."""
    top = tmp_path_factory.mktemp("manual")
    here = Dokimi(top / "work", top)
    fences = [fence for page in manual.PAGES for fence in manual.fences(page)]
    for name, start in EXAMPLES.items():
        here.write(name, next(fence.text for fence in fences if fence.text.startswith(start)))
    questions = (here.folder / "questions.json").read_text()
    for name in ("questions/demo_golden.json", "my-skill/evals/evals.json", "sql.json"):
        here.write(name, questions)
    for name in ("kiwi", "skills/kiwi", "my-skill", "my-edit", "v1/my-skill", "v2/my-skill", "code-map", "zed-tips"):
        header = f"---\nname: {name.split('/')[-1]}\ndescription: Use for ports.\n---\n"
        here.write(f"{name}/SKILL.md", f"{header}\nKiwi listens on port 7431.\n")
    here.write("my-skill/evals/trigger_eval_set.json", [{"query": "Which port?", "should_trigger": True}])
    here.write("my-skill/dokimi.yaml", {"suite": {"path": "evals/evals.json"}, "arms": {"skill": "skill:."}})
    here.write("skills/kiwi/evals/evals.json", questions)
    here.write("all.json", [{"question": "Which port is open?", "metadata": {"skill": "kiwi"}}])
    here.write("session.jsonl", {"type": "assistant", "message": {"id": "1", "usage": {"input_tokens": 9}}})
    for name in (
        "AGENTS.md",
        "models/mine.gguf",
        "reviewer.md",
        "fix.sh",
        "find.py",
        "server.py",
        "CONTRIBUTING.md",
        "Makefile",
        "conftest.py",
    ):
        here.write(name, "GGUF")
    for source, target in {
        "onetbb/docs": "docs",
        "onetbb/tasks/list-walk": "tasks/fix",
        "selection/skills": "skills",
        "onetbb/onetbb-essentials": "../skills/skills/uxl-onetbb",
    }.items():
        shutil.copytree(SHIPPED / "experiments" / source, here.folder / target, dirs_exist_ok=True)
    for name in ("parcel/net/retry.py", "parcel/worker.py", "parcel/settings.py"):
        for tree in ("tree", "../product"):
            here.write(f"{tree}/{name}", "pass\n" * 30)
    here.write("../skills/skills/uxl-onetbb/evals/evals.json", questions)
    for name in ("../skills/tasks/fix", "my-skill/tasks/fix"):
        shutil.copytree(here.folder / "tasks/fix", here.folder / name)
    here.write(".agent-eval/Dockerfile", "FROM scratch\n")
    here.write(".agent-eval/grade.sh", "true\n")
    commit = "git init -qb main; git add -A; git commit -qm One; git branch origin/main; git tag v2.1; git rev-parse @"
    shell(commit, top / "product", here.env)
    task = {"id": "t", "family": "f", "prompt": "Fix it.", "grader": "g", "base": shell(commit, here.folder, here.env)}
    here.write(".agent-eval/tasks/t/task.json", {key: value.strip() for key, value in task.items()})
    with Provider(answer) as provider:
        point_presets(top / "loopback", provider)
        here.run("my-skill", "judge=sonnet", "+arms.placebo=placebo", "-cd", top / "loopback")
        for name in ("runs/first", "runs/second"):
            shutil.copytree(here.folder / "out1", here.folder / name)
        shell("echo .dokimi > .gitignore; git add -A; git commit -qm Two", here.folder, here.env)
        yield here


@pytest.fixture
def staged(stage, monkeypatch):
    """In this process, with no key."""
    monkeypatch.chdir(stage.folder)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in stage.env.items():
        monkeypatch.setenv(name, value)
    yield stage
    shell("git restore .; git clean -qfd", stage.folder, stage.env)


def written():
    """Each command of the manual, once. In running text, a verb alone is a name and no command."""
    found = {}
    for page in manual.PAGES:
        scripts = [span for span in manual.spans(page) if span.startswith("dokimi ")]
        for fence in manual.fences(page):
            if fence.language in manual.SHELLS or page.name == "cli.md":
                scripts.append(fence.text)
            elif fence.language == "yaml" and fence.text.startswith("name: "):
                jobs = yaml.safe_load(fence.text).get("jobs", {}).values()
                scripts += [step.get("run", "").replace("$BASE", "main") for job in jobs for step in job["steps"]]
        for words in manual.commands("\n".join(scripts)) if page != TUTORIAL else ():
            if not (len(words) == 1 and words[0] in (*verbs(), "--help", "-m")):
                found.setdefault(tuple(words), page)
    return [pytest.param(words, id=f"{page.name}: {' '.join(words)}") for words, page in found.items()]


def kinds(node):
    if isinstance(node, dict):
        yield from [node["kind"]] if "kind" in node else ()
        yield from (key for key in ("sandbox", "url", "mcp", "top_k") if node.get(key))
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from kinds(child)


def composed(words):
    """The first experiment that the words describe."""
    invocation = options.invocation(parse(words)).each_part()[0]
    composer = Composer(invocation)
    return build(composer, composer.compose(first_of_each(parse_overrides(invocation.overrides), composer)))


@pytest.mark.parametrize("words", written())
def test_a_command_works(staged, words, capsys):
    line = " ".join(words)
    words = [PLACEHOLDERS.get(word, word.replace("=URL", "=http://localhost")) for word in words if word != "..."]
    args = parse(words or ["run"])
    verb = args.main.__module__.rpartition(".")[2]
    if PARSED.search(line):
        keys = [word for word in vars(args).get("words", ()) if "=" in word and "glossary" not in line]
        assert all(is_key(word, Optimizer) or is_key(word) for word in keys)
        return
    if COMPOSED.search(line):
        assert composed(words)
        return
    loopback = ["-cd", str(staged.folder.parent / "loopback")]
    if verb == "run" and not PLANNED.search(line):
        words += (
            loopback if set(kinds(composed([*words, *loopback]).model_dump(mode="json"))) <= RUNNABLE else ["--plan"]
        )
    elif verb == "audit":
        words += loopback
    elif "plan" in args:
        words.append("--plan")
    # What the command makes must be new.
    made = {"generate": "questions.json", "init": "my-skill/dokimi.yaml", "triggers": vars(args).get("out")}.get(verb)
    (staged.folder / (made or "nothing")).unlink(missing_ok=True)
    assert dispatch(words) in ((0, 1) if re.search("gate[=.]|--check", line) else (0,)), capsys.readouterr().out


def classes(annotation):
    """The config classes in a field's type. A plugin's field stands for all its kinds."""
    if isinstance(annotation, type) and Plugin in annotation.__bases__:
        return [registry.load(annotation.group, kind) for kind in registry.spellings(annotation.group)]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [found for inner in get_args(annotation) for found in classes(inner)]


def is_key(word, root=Experiment):
    nodes = [root]
    for name in word.lstrip("+~").partition("=")[0].rpartition("@")[2].split("."):
        types = [node.model_fields[name].annotation for node in nodes if name in node.model_fields]
        if name == "kind" or any("dict[" in str(one) for one in types):
            return True
        if not types:
            return False
        nodes = [found for one in types for found in classes(one)]
    return True


@each_page
def test_keys_in_running_text_exist(page):
    words = (word for span in manual.spans(page) for word in span.split() if "glossary" not in span)
    keys = [word for word in words if re.match(r"[+~]?(\w+@)?\w+(\.\w+)+($|=)", word)]
    keys = [key for key in keys if is_key(key.partition(".")[0]) and not re.search(r"\.(json|md|db|html)$", key)]
    assert [key for key in keys if not is_key(key)] == []


def flags(parser):
    for action in parser._actions:
        yield from action.option_strings
        for step in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            yield from flags(step)


def test_flags_in_running_text_exist():
    known = {flag for verb in verbs() for flag in flags(parser_for(verb))} | {"--agent-kwarg", "--output-format"}
    pages = (page for page in manual.PAGES if page.name not in ("migrating.md", "benchmarks.md"))  # Other programs.
    named = {found[0] for page in pages for span in manual.spans(page) if (found := re.match(r"--[\w-]+", span))}
    assert named and not named - known


@each_page
def test_snippets_are_valid(page, staged):
    schema = Draft202012Validator(json.loads((SHIPPED / "schemas/experiment.json").read_text()))
    readers = {"yaml": yaml.safe_load, "json": json.loads, "toml": tomllib.loads}
    readers["python"] = lambda text: compile(text, page, "exec")
    for fence in manual.fences(page):
        data = readers.get(fence.language, str)(fence.text)
        if fence.language == "yaml" and isinstance(data, dict) and {*data} & {*schema.schema["properties"]} - {"name"}:
            schema.validate(data)
            manifest = staged.write("snippet.yaml", {"suite": {"path": "questions.json"}} | data)
            assert isinstance(load([manifest]), Experiment)


def test_the_example_files_scan(staged, capsys):
    status = dispatch(["scan", ".", "--json"])
    entries = json.loads(capsys.readouterr().out)
    assert status == 0, [entry for entry in entries if entry["status"] == "error"]
    assert {"explore", "products", "questions"} <= {entry["kind"] for entry in entries}


@each_page
def test_links_lead_somewhere(page):
    for link in manual.links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in manual.anchors(target), link
