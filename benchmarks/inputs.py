"""Made-up content of any size. Each function fills a folder, and returns the words of a command that reads it."""

import json
import random
import subprocess
from pathlib import Path

Words = list[str]
_VOCABULARY = [f"{a}{b}{c}" for a in "bdfgklmprst" for b in ("a", "eo", "i", "ou") for c in ("ck", "lt", "nd", "ss")]
_random = random.Random(0)


def prose(sentences: int) -> str:
    return " ".join(" ".join(_random.choices(_VOCABULARY, k=12)).capitalize() + "." for _ in range(sentences))


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def commit(folder: Path) -> None:
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Content"]):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], cwd=folder, check=True)


def skill(folder: Path, body: str) -> None:
    write(folder / "SKILL.md", f"---\nname: {folder.name}\ndescription: Use when {prose(2)}\n---\n\n{body}\n")


def questions(folder: Path, count: int) -> Words:
    rows = [
        {
            "id": f"q{n}",
            "question": f"What is the release code of module M{n:06d}? {prose(2)}",
            "expected_answer": prose(3),
            "category": f"kind{n % 7}",
            "checks": {"regex": [r"RC-[0-9a-f]{6}"]},
        }
        for n in range(count)
    ]
    write(folder / "questions.json", {"questions": rows})
    skill(folder / "codes", f"planted-lift: 0.2\n\n{prose(60)}")
    return ["suite.path=questions.json"]


def catalog(folder: Path, count: int) -> Words:
    for n in range(count):
        skill(folder / f"skills/s{n}", prose(60))
        evals = [{"id": k, "prompt": prose(2), "expected_output": prose(2)} for k in range(5)]
        write(folder / f"skills/s{n}/evals/evals.json", {"skill_name": f"s{n}", "evals": evals})
    return ["skills"]


def triggers(folder: Path, count: int) -> Words:
    catalog(folder, 30)
    rows = [{"id": f"q{n}", "question": prose(2), "expected_skill": f"s{n % 30}"} for n in range(count)]
    write(folder / "triggers.json", {"questions": rows})
    return ["suite=triggers", "suite.path=triggers.json", "+arms.catalog=skill-catalog:skills"]


def pages(folder: Path, count: int) -> Words:
    for n in range(count):
        parts = [f"## Part {k}\n\n{prose(8)} See [the next](p{(n + 1) % count}.md#part-{k}).\n" for k in range(4)]
        write(folder / f"repo/docs/p{n}.md", "\n".join([f"# Page {n}\n", *parts, "```sh\necho hello\n```\n"]))
    write(folder / "repo/AGENTS.md", "".join(f"- Read `docs/p{n}.md`.\n" for n in range(count)))
    commit(folder / "repo")
    return ["repo"]


def exploration(folder: Path, count: int) -> Words:
    for n in range(count):
        write(folder / f"tree/m{n}.py", f"# {prose(1)}\n" * 200)
        references = [{"path": f"m{n}.py", "lines": [10, 20]}]
        write(folder / f"explore/t{n}.yaml", {"id": f"t{n}", "query": prose(1), "references": references})
    return ["suite=explore", "suite.path=explore", "suite.repo_root=tree", "harness=oracle"]


def tasks(folder: Path, count: int) -> Words:
    for n in range(count):
        task = folder / f"tasks/t{n}"
        write(task / "task.toml", '[environment]\ndocker_image = "python:3.12-slim"\nworkdir = "/app"\n')
        write(task / "instruction.md", prose(3))
        write(task / "solution/solve.sh", f"echo {n} > answer\n")
        write(task / "tests/test.sh", f"grep -cx {n} /app/answer > /logs/verifier/reward.txt\n")
    return ["suite=tasks", "suite.path=tasks", "harness=oracle"]


def atoms(folder: Path, count: int) -> Words:
    claims = [prose(1) for _ in range(count)]
    skill(folder / "codes", "\n\n".join(["planted-lift: 0.2", *claims]))
    rows = [
        {
            "id": f"a{n}",
            "statement": claim,
            "question": f"What is the release code of module M{n:06d}?",
            "answer": claim,
            "checks": {"regex": [r"RC-[0-9a-f]{6}"]},
            "span_ids": [f"s{n + 2:04d}"],
        }
        for n, claim in enumerate(claims)
    ]
    spans = [{"id": f"s{n + 2:04d}", "text": claim} for n, claim in enumerate(claims)]
    write(folder / "atoms.json", {"format": "atoms.v1", "spans": spans, "atoms": rows})
    return ["codes", "suite.path=atoms.json", "judge=checks"]


def trace(folder: Path, turns: int) -> Words:
    rows = []
    for n in range(turns):
        use = {"type": "tool_use", "id": f"u{n}", "name": "Read", "input": {"file_path": f"f{n % 50}"}}
        usage = {"input_tokens": 20_000 + n * 9, "output_tokens": 50}
        rows.append({"type": "assistant", "message": {"id": f"m{n}", "model": "m", "content": [use], "usage": usage}})
        result = {"type": "tool_result", "tool_use_id": f"u{n}", "content": prose(40)}
        rows.append({"type": "user", "message": {"content": [result]}})
    write(folder / "trace.jsonl", "\n".join(map(json.dumps, rows)))
    return ["trace.jsonl"]
