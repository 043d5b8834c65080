"""How each tool is installed, and told to do the same job: two arms, each answer graded by a judge model."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PROMPTFOO = "promptfoo@0.126.0"
PYTHON_PEERS = {
    "inspect": ["inspect-ai==0.3.299", "openai==3.80.0"],
    "intel": ["dokimi==0.1.0"],
    "harbor": ["harbor==0.26.0"],
}
DOKIMI = str(Path(sys.executable).with_name("dokimi"))


@dataclass(frozen=True)
class Job:
    peers: Path
    """Where the peers are installed."""
    folder: Path
    """An empty working directory."""
    content: Path
    url: str
    concurrency: int | None
    """None leaves each tool at its default."""

    def option(self, *words: str) -> list[str]:
        return [word.format(self.concurrency) for word in words] if self.concurrency else []


def install(peers: Path, python: str) -> None:
    """Into scratch folders, unless they are there. `python` is 3.12 or later."""
    node = str(peers / "node")
    steps = {
        "node": [["micromamba", "create", "-qy", "-p", node, "-c", "conda-forge", "nodejs>=26", "docker-compose"]],
        "promptfoo": [["micromamba", "run", "-p", node, "npm", "install", "--prefix", "promptfoo", PROMPTFOO]],
    }
    for name, packages in PYTHON_PEERS.items():
        pip = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", f"{name}/bin/python"]
        steps[name] = [["uv", "venv", "-q", "--python", python, name], [*pip, *packages]]
    peers.mkdir(parents=True, exist_ok=True)
    for name, commands in steps.items():
        for command in () if (peers / name).exists() else commands:
            subprocess.run(command, cwd=peers, check=True)


def _dokimi(job: Job, kind: str, prefix: str) -> list[str]:
    return [
        DOKIMI,
        f"suite.path={job.content}/questions.json",
        f"+arms.skill=skill:{job.content}/skill",
        f"model={{kind:{kind},name:{prefix}subject,base_url:'{job.url}',key_env:OPENAI_API_KEY}}",
        "judge=llm",
        f"judge.model={{kind:{kind},name:{prefix}judge,base_url:'{job.url}',key_env:OPENAI_API_KEY}}",
        "out=out",
        *job.option("concurrency={}"),
    ]


def dokimi(job: Job) -> list[str]:
    return _dokimi(job, "endpoint", "")


def dokimi_through_litellm(job: Job) -> list[str]:
    return _dokimi(job, "litellm", "hosted_vllm/")


def promptfoo(job: Job) -> list[str]:
    asked = {"role": "user", "content": "{{question}}"}
    skill = {"role": "system", "content": (job.content / "skill/SKILL.md").read_text()}
    (job.folder / "baseline.json").write_text(json.dumps([asked]))
    (job.folder / "skill.json").write_text(json.dumps([skill, asked]))
    config = {
        "prompts": ["file://baseline.json", "file://skill.json"],
        "providers": ["openai:chat:subject"],
        "defaultTest": {
            "options": {"provider": "openai:chat:judge"},
            "assert": [{"type": "llm-rubric", "value": "The answer gives the code {{expected}}."}],
        },
        "tests": [
            {"vars": {"question": row["question"], "expected": row["expected_answer"]}}
            for row in json.loads((job.content / "questions.json").read_text())["questions"]
        ],
    }
    (job.folder / "config.json").write_text(json.dumps(config))
    program = [f"{job.peers}/node/bin/node", f"{job.peers}/promptfoo/node_modules/.bin/promptfoo"]
    return [*program, "eval", "-c", "config.json", "--no-table", "--no-progress-bar", *job.option("-j", "{}")]


_INSPECT_TASKS = """
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import generate, system_message
import json

content = Path({content!r})


def arm(*steps):
    rows = json.loads((content / "questions.json").read_text())["questions"]
    samples = [Sample(row["question"], target=row["expected_answer"], id=row["id"]) for row in rows]
    return Task(samples, solver=[*steps, generate()], scorer=model_graded_qa(model="openai-api/sim/judge"))


@task
def baseline():
    return arm()


@task
def skill():
    return arm(system_message((content / "skill/SKILL.md").read_text()))
"""


def inspect(job: Job) -> list[str]:
    (job.folder / "arms.py").write_text(_INSPECT_TASKS.format(content=str(job.content)))
    words = ["eval", "arms.py", "--model", "openai-api/sim/subject", "--display", "none"]
    return [f"{job.peers}/inspect/bin/inspect", *words, *job.option("--max-connections", "{}")]


def intel(job: Job) -> list[str]:
    return [
        *(f"{job.peers}/intel/bin/dokimi", "arms", "run", "--product", "modules"),
        *("--questions", f"{job.content}/questions.json", "--arms", f"baseline,skill:{job.content}/skill"),
        *("--provider", "openai", "--model", "openai/subject"),
        *("--judge", "--judge-provider", "openai", "--judge-model", "openai/judge"),
        *job.option("--concurrency", "{}"),
    ]


def dokimi_tasks(job: Job) -> list[str]:
    words = ["suite=tasks", f"suite.path={job.content}", "harness=oracle", "out=out"]
    return [DOKIMI, *words, *job.option("concurrency={}")]


def harbor(job: Job) -> list[str]:
    plugins = job.folder / ".docker/cli-plugins"
    plugins.mkdir(parents=True)
    (plugins / "docker-compose").symlink_to(job.peers / "node/bin/docker-compose")
    words = ["run", "--path", str(job.content), "--agent", "oracle", "--jobs-dir", "jobs", "--quiet", "--yes"]
    # Dokimi's containers get no network on an engine without a bridge. Harbor's must be told.
    (job.folder / "offline.yaml").write_text("services: {main: {network_mode: none}}")
    words += ["--extra-docker-compose", "offline.yaml"]
    return [f"{job.peers}/harbor/bin/harbor", *words, *job.option("-n", "{}")]


Contestant = Callable[[Job], list[str]]
OURS: dict[str, Contestant] = {"Dokimi": dokimi, "Dokimi through litellm": dokimi_through_litellm}
PEERS: dict[str, Contestant] = {"promptfoo": promptfoo, "Intel's Dokimi": intel, "Inspect AI": inspect}
