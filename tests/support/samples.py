"""A good file for each reader of users' files, as data, and the ways to save data."""

import csv
import io
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import yaml

from dokimi.config.build import load
from dokimi.content import catalog
from dokimi.content.atoms import read_atoms
from dokimi.content.documents import read_yaml
from dokimi.content.explore import read_explore_task
from dokimi.content.marks import read_marks
from dokimi.content.personas import read_personas
from dokimi.content.products import read_intents, read_products
from dokimi.content.profile import read_profile
from dokimi.content.questions import read_questions
from dokimi.content.repo import manifest
from dokimi.content.repo.tasks import Spec
from dokimi.content.shapes import parse
from dokimi.content.skill import read_skill
from dokimi.content.subject import read_subject
from dokimi.content.tasks import read_task
from dokimi.content.tool_groups import read_groups
from dokimi.content.traces.files import read_trace
from dokimi.content.triggers import read_triggers
from dokimi.run.plan import make_plan
from support.command import ROOT


def toml(value, top=True):
    if isinstance(value, dict):
        pairs = [f"{json.dumps(str(key))} = {toml(child, False)}" for key, child in value.items() if child is not None]
        return "\n".join(pairs) if top else f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(toml(child, False) for child in value)}]"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else json.dumps(value)


def sheet(rows, **dialect):
    rows = [row if isinstance(row, dict) else {"question": row} for row in (rows if isinstance(rows, list) else [rows])]
    writer = csv.DictWriter(text := io.StringIO(), list({key: 0 for row in rows for key in row}), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in (rows if isinstance(rows, list) else [rows]))


WRITERS = {
    "json": json.dumps,
    "jsonl": lines,
    "yaml": yaml.safe_dump,
    "toml": toml,
    "csv": sheet,
    "md": lambda fields: f"---\n{yaml.safe_dump(fields)}---\nDo the thing.\n",
}


@dataclass
class Sample:
    name: str
    data: object
    read: Callable
    beside: dict = field(default_factory=dict)

    def saved(self, data):
        return WRITERS[self.name.rpartition(".")[2]](data).encode(errors="surrogatepass")

    def lay_out(self, folder):
        """Write the good file and those beside it, and return its path."""
        for name, data in {**self.beside, self.name: self.saved(self.data)}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder / self.name


def _task(path):
    return read_task(path.parent)


def _shipped(name):
    return json.loads(json.dumps(yaml.safe_load((ROOT / "experiments" / name).read_bytes())))


SKILL = b"---\nname: kiwi\ndescription: Ports.\n---\nSee the table.\n"
QUESTION = {
    "id": "q1",
    "question": "Which port?",
    "expected_answer": "7001",
    "checks": {"must_include": ["7001"], "must_match": ["7+"]},
    "assertions": ["Names it", {"type": "output_contains", "value": "7"}],
    "files": ["in.txt", {"path": "b.txt", "content": "B"}],
    "persona": {"id": "novice"},
    "cluster": "ports",
    "metadata": {"source": "a"},
}
SCENARIO = {"name": "a", "prompt": "Hi?", "setup": {"files": [{"path": "a", "source": "in.txt"}]}, "rubric": ["Kind"]}
ROW = {"id": "q1", "question": "Which port?", "must_include": "7001", "metadata.source": "a", "checks": "{}"}
INPUT = {"in.txt": b"A", "q.json": json.dumps([QUESTION]).encode(), "kiwi/SKILL.md": SKILL}
TASK = {"instruction.md": b"Fix it.", "tests/test.sh": b"true", "environment/Dockerfile": b"FROM scratch"}
HARBOR = {
    "artifacts": ["/app/a", {"source": "/app/b"}],
    "metadata": {"tags": ["a"]},
    "agent": {"timeout_sec": 60, "user": "me"},
    "verifier": {"env": {"A": "b"}, "collect": [{"command": "true"}]},
    "environment": {"docker_image": "a", "memory": "1G", "workdir": "/app", "healthcheck": {"command": "true"}},
}
SERVICE = {
    "image": "a",
    "command": ["b"],
    "environment": ["A=b"],
    "volumes": ["./Dockerfile:/a:ro"],
    "healthcheck": {"test": ["CMD", "true"], "interval": "1s", "retries": 2},
}
COMPOSE = {"services": {"main": {"depends_on": ["db"]}, "db": SERVICE, "web": {"build": {"context": "."}}}}
FLOOM = {
    "id": "a",
    "skill": "kiwi",
    "expected_output": "out/a.json",
    "verifier": "python check.py",
    "agent_command": {"baseline": "a", "with_skill": "b"},
    "timeout_minutes": 1,
}
OMK = {
    "schemaVersion": "omk.local-task/v1",
    "taskId": "a",
    "trust": "trusted-local",
    "samples": {
        "schemaVersion": "omk.eval-sample-set/v3",
        "samples": [{"sampleId": "s", "input": {"inputKind": "text", "text": "Fix it."}}],
    },
    "snapshot": {"root": "environment", "files": ["Dockerfile"]},
    "artifacts": {"files": ["a.js"], "maxBytes": 100},
    "variants": {"control": "in.txt", "treatment": "kiwi/SKILL.md"},
    "execution": {"runtimeKind": "fixture", "timeoutMs": 1000, "script": "tests/test.sh"},
    "acceptance": {"root": "tests", "files": ["test.sh"], "entrypoint": "test.sh", "timeoutMs": 1000},
}
ATOMS = {
    "atoms": [{"statement": "A is 7.", "question": "A?", "answer": "7", "checks": {"regex": ["7"]}, "span_ids": ["s"]}],
    "spans": [{"id": "s", "text": "A is 7.", "heading_path": ["Ports"]}],
    "extraction": {"filler_span_ids": ["s"]},
}
DESCRIPTOR = {
    "subject": {"id": "a", "kind": "bundle", "members": [{"kind": "skill", "ref": "kiwi"}]},
    "suite": {"products": ["a"], "questions": ["q.json"], "tasks": ["t"]},
    "matrix": {"cells": [{"id": "c", "model": "m", "provider": "openai", "plugins": [{"ref": "caveman"}]}]},
}
REPO = {
    "schema": "repo_manifest.v1",
    "id": "a",
    "guidance": {"globs": ["AGENTS.md"]},
    "eval_dir": "e",
    "tasks": "e/t",
    "entry_points": {"grade": "sh {task}"},
    "image": {"dockerfile": "e/Dockerfile", "env": {"A": 1}},
}
SPEC = {"id": "a", "family": "f", "base": "abcdef1", "prompt": "p", "grader": "g", "gate": [{"metric": "m", "min": 1}]}
CLAUDE = [
    {"type": "system", "subtype": "init", "skills": ["kiwi"]},
    {
        "type": "assistant",
        "message": {
            "id": "m",
            "model": "a",
            "usage": {"input_tokens": 9, "output_tokens": 2},
            "content": [{"type": "text", "text": "Hi"}, {"type": "tool_use", "id": "t", "name": "Read", "input": {}}],
        },
    },
    {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": "A"}]}},
    {"type": "result", "modelUsage": {"a": {"inputTokens": 9, "contextWindow": 99, "costUSD": 0.1}}},
]
TOKENS = {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}
COUNT = {"last_token_usage": TOKENS, "total_token_usage": dict(TOKENS), "model_context_window": 99}
CODEX = [
    {"type": "response_item", "payload": {"type": "function_call", "call_id": "t", "name": "sh", "arguments": "{}"}},
    {"type": "event_msg", "payload": {"type": "token_count", "info": COUNT}},
]
MANIFEST = {
    "name": "a",
    "suite": {"path": "q.json", "limit": 5},
    "arms": {"skill": "skill:kiwi", "other": {"kind": "profile", "path": "kiwi/SKILL.md"}},
    "model": {"kind": "endpoint", "name": "m", "base_url": "http://127.0.0.1:9/v1", "params": {"top_p": 1}},
    "trials": 2,
    "seed": 1,
    "budget": {"calls": 10},
    "stats": {"alpha": 0.05},
    "reuse": {"max_age": "7d"},
    "out": "out",
    "withhold": ["in.txt"],
}
GROUPS = _shipped("selection/tool_pairs.yaml")
PERSONA = {"id": "a", "name": "A", "description": "New here", "concerns": ["speed"]}
PRODUCT = {"name": "A", "doc_sources": ["docs"], "questions": ["q.json"], "coverage_status": "covered"}

SAMPLES = {
    "questions": Sample("a.json", {"schema_version": "questions.v2", "questions": [QUESTION]}, read_questions, INPUT),
    "question lines": Sample("a.jsonl", [QUESTION], read_questions, INPUT),
    "scenarios": Sample("eval.yaml", {"scenarios": [SCENARIO]}, read_questions, INPUT),
    "sheet": Sample("a.csv", [ROW], read_questions),
    "marks": Sample("a.csv", [{"id": "a", "score": 70}], lambda path: read_marks(path, {"a"})),
    "skill": Sample("SKILL.md", {"name": "a", "description": "B", "metadata": {"c": 1}}, read_skill),
    "profile": Sample("a.md", {"id": "a", "name": "A", "description": "B"}, read_profile),
    "triggers": Sample(
        "a.json",
        [{"query": "A?", "should_trigger": True}, {"query": "B?", "expected_skill": "b"}],
        lambda path: read_triggers(path, "a"),
    ),
    "tool groups": Sample("a.json", GROUPS | {"groups": GROUPS["groups"][:1]}, read_groups),
    "harbor": Sample("task.toml", HARBOR, _task, TASK),
    "compose": Sample(
        "environment/docker-compose.yaml", COMPOSE, lambda path: _task(path.parent), TASK | {"task.toml": b""}
    ),
    "benchflow": Sample("task.md", HARBOR | {"image": "a", "oracle": "oracle/"}, _task, TASK),
    "floom": Sample("eval.json", FLOOM, _task, {"task.md": b"Fix it.", "check.py": b"", **INPUT}),
    "omk": Sample("task.yaml", OMK, _task, TASK | INPUT),
    "explore": Sample("a.yaml", _shipped("explore/tasks/backoff.yaml"), read_explore_task),
    "atoms": Sample("a.json", ATOMS, read_atoms),
    "personas": Sample("a.json", {"personas": [PERSONA]}, read_personas),
    "products": Sample("a.yaml", {"products": {"a": PRODUCT}}, read_products),
    "intents": Sample("a.yaml", {"domains": {"a": {"products": ["a"]}}}, read_intents),
    "skill catalog": Sample(
        "skills.yaml",
        {"skills": ["a", {"name": "b", "catalog_path": "kiwi", "status": "ready"}]},
        lambda path: list(catalog.declared_skills(path)),
    ),
    "task catalog": Sample(
        "suites.json",
        {"suites": [{"skill": "a", "tasks": ["a", {"name": "b", "status": "planned"}]}]},
        lambda path: list(catalog.declared_tasks(path, path.parent)),
    ),
    "descriptor": Sample("a.toml", DESCRIPTOR, read_subject, INPUT | {"t/task.toml": b""}),
    "repo manifest": Sample("a.yaml", REPO, lambda path: parse(manifest.Manifest, read_yaml(path), path)),
    "repo task": Sample("a.yaml", SPEC, lambda path: parse(Spec, read_yaml(path), path)),
    "claude trace": Sample("a.jsonl", CLAUDE, read_trace),
    "codex trace": Sample("a.jsonl", CODEX, read_trace),
    "manifest": Sample("a.yaml", MANIFEST, lambda path: make_plan(load([path])), INPUT),
}
