"""A skill that lacks one fact, and an evaluation of it whose private parts carry markers."""

import json
import os
import subprocess
import sys

import pytest

from dokimi.cli.main import main

SKILL = "---\nname: ports\ndescription: The ports of our services.\n---\nServices listen on ports.\n"
FIX = "Each service listens on 7000 plus its number."
EVALUATOR = """\
# VERIFIER-MARKER
import json, pathlib, sys, time
skill, split, output, notes = map(pathlib.Path, sys.argv[1:])
text = (skill / "SKILL.md").read_text()
with (notes / "calls").open("a") as calls:
    print(split, file=calls)
while (notes / "hang").exists():
    time.sleep(0.05)
rows = [json.loads(line) for line in open(f"{split}.jsonl")]
def passes(n):
    if split.name == "pr_val":
        return "HARM" not in text
    return "7000 plus" in text or n < 4 + 2 * ("LUCK" in text)
traces = [{"uid": n, "passed": passes(n), "error": f"AssertionError: {row['expected']}"} for n, row in enumerate(rows)]
result = {"score": sum(trace["passed"] for trace in traces) / len(rows), "traces": traces}
if (notes / "result").exists():
    result |= json.loads((notes / "result").read_text())
output.write_text(json.dumps(result))
"""


def git(folder, *words):
    who = ["-c", "user.name=U", "-c", "user.email=u@example.org", "--no-optional-locks"]
    return subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def rows(split):
    mark = "" if split == "probe" else f" HELD-OUT-MARKER-{split}"
    return [
        {
            "id": f"q{n}",
            "question": f"On which port does service {n} listen?{mark}",
            "expected": "GOLD-MARKER",
            "checks": {"must_include": [str(7000 + n)], "must_not_include": ["GOLD-MARKER"]},
        }
        for n in range(20)
    ]


class Lab:
    git, FIX, SKILL = staticmethod(git), FIX, SKILL

    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys
        self.repo, self.evals, self.skill = root / "repo", root / "the eval", root / "repo/skills/ports"
        own = {"SKILL.md": SKILL, "old.md": "Old.\n", "evals/evals.json": "GOLD-MARKER", ".test/check": "exit 0\n"}
        self.commit(self.repo, {"README.md": "Hi.\n"} | {f"skills/ports/{name}": text for name, text in own.items()})
        splits = {f"{s}.jsonl": "\n".join(map(json.dumps, rows(s))) for s in ("probe", "pr_val", "test")}
        self.commit(self.evals, splits | {"eval.py": EVALUATOR})
        self.runner = f"{sys.executable} -S eval.py {{skill}} {{split}} {{output}} {root}"

    def write(self, folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def commit(self, folder, files):
        self.write(folder, files)
        git(folder, "init", "-q", "-b", "main")
        git(folder, "add", ".")
        git(folder, "commit", "-qm", "Change")

    def __call__(self, step, *words, status=0):
        sys.argv = ["dokimi", "optimize", step, "--skill", str(self.skill), *map(str, words)]
        ended = main()
        text = " ".join("".join(self._capsys.readouterr()).split())
        assert ended == status, text
        return text

    def init(self, *words, status=0):
        return self("init", "--eval-repo", self.evals, "--runner", self.runner, *words, status=status)

    def revise(self, script, *words, status=0):
        (self.root / "fix.sh").write_text(script)
        return self("run", "harness=command", "harness.command='sh fix.sh'", "sandbox=local", *words, status=status)

    def fix(self, *words, status=0):
        return self.revise(f"echo '{FIX}' >> skill/SKILL.md; echo Added the rule.", *words, status=status)

    @property
    def calls(self):
        return (self.root / "calls").read_text().split() if (self.root / "calls").exists() else []

    def checkout(self):
        """The working tree, the index and HEAD."""
        files = (path for path in self.repo.rglob("*") if path.is_file())
        own = {path: path.read_bytes() for path in files if ".git" not in path.parts or path.name in ("index", "HEAD")}
        return own, git(self.repo, "rev-parse", "HEAD")


@pytest.fixture
def lab(tmp_path, monkeypatch, capsys):
    for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
        if not name.startswith(("DOCKER_", "DOKIMI_TEST_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.chdir(tmp_path)
    return Lab(tmp_path, capsys)
