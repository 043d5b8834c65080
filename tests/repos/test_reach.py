import json
import re
from pathlib import Path

import pytest

from dokimi.content.repo.tree import Repository
from dokimi.suites.repos.skeleton import TOKEN, plant
from support.agents import installed, read, results, streamed


def statuses(finished, arm):
    return {cell["item"]: cell["grade"] and cell["grade"]["extra"] for cell in finished.cells if cell["arm"] == arm}


def test_the_recorder_shows_what_both_clis_send(repo, dokimi, tmp_path):
    folders = {str(Path(installed(kind)).parent) for kind in ("claude_code", "codex")}
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}]}}
    repo.write({"AGENTS.md": "Top.", "CLAUDE.md": "@docs/style.md @.claude/settings.json", "docs/style.md": "Style."})
    repo.write(
        {"GEMINI.md": "For another agent.", ".claude/settings.json": hook, "big/AGENTS.md": "Keep it simple.\n" * 2100}
    )
    (repo.root / "big/CLAUDE.md").symlink_to("AGENTS.md")
    before = repo.state()
    finished = dokimi.run("repo", "reach", "repo", env={"PATH": ":".join([*folders, dokimi.env["PATH"]])})

    def seen(arm):
        return {
            item: {k: v for k, v in files.items() if v != "not_loaded"}
            for item, files in statuses(finished, arm).items()
        }

    top = {"CLAUDE.md": "loaded", "docs/style.md": "loaded"}
    below = top | {"big/AGENTS.md": "loaded"}
    # Without approval, Claude Code follows no import that leaves the folder in which it starts.
    inside = {"CLAUDE.md": "loaded", "big/AGENTS.md": "loaded"}
    assert seen("claude_code") == {"start .": top, "start big": inside, "read big/dokimi-probe.txt": below}
    top = {"AGENTS.md": "loaded"}
    cut = top | {"big/AGENTS.md": "truncated"}
    assert seen("codex") == {"start .": top, "start big": cut, "read big/dokimi-probe.txt": top}
    scores = {cell["arm"]: cell["grade"]["score"] for cell in finished.cells if cell["item"] == "start ."}
    assert scores == {"claude_code": pytest.approx(200 / 3), "codex": 100}
    assert finished.result["cost_usd"] == 0 and "big/AGENTS.md = big/CLAUDE.md" in finished.text
    assert repo.state() == before and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["claude_code", "codex"])
def test_a_model_may_fetch_a_file_or_give_no_usable_answer(repo, dokimi, provider, kind):
    def script(request):
        if "dokimi-probe.txt" in json.dumps(request):
            return streamed(request, "I would rather not.")
        if not results(request):
            return streamed(request, calls=[read(request, "GEMINI.md")])
        return streamed(request, " ".join(re.findall(TOKEN, json.dumps(request))))

    provider.script = script
    repo.write({"GEMINI.md": "Top.", "src/AGENTS.md": "Below."})
    harness = [f"harness={kind}", f"harness.program={installed(kind)}"]
    finished = dokimi.run("suite=guidance", "suite.source=repo", *harness, *provider.model(), status=3)
    found = statuses(finished, "baseline")
    assert found["start ."] == {"GEMINI.md": "fetched", "src/AGENTS.md": "not_loaded"}
    assert found["read src/dokimi-probe.txt"] is None and " error" in finished.text


def test_the_skeleton_keeps_frontmatter_and_reaches_nothing_outside(repo, tmp_path):
    (tmp_path / "private.md").write_text("Private.")
    (repo.root / "AGENTS.md").symlink_to(tmp_path / "private.md")
    rule = '---\npaths: ["lib/*.{py,c}"]\n---\n'
    repo.write({"CLAUDE.md": f"@../private.md @{tmp_path}/private.md @~/x", ".claude/rules/c.md": rule, "lib/a.c": ""})
    planted = plant(Repository(repo.root))
    assert set(planted) == {"CLAUDE.md", ".claude/rules/c.md"} and b"@" not in planted["CLAUDE.md"].file.data
    assert planted[".claude/rules/c.md"].file.data.startswith(rule.encode())
    assert planted[".claude/rules/c.md"].about == "lib/a.c"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_planted_file_is_as_long_as_the_real_one(repo, end):
    text = f"\ufeff---{end}a: b{end}---{end}See @my\\ own.md now.{end}" + f"Keep it simple.{end}" * 100
    (repo.root / "AGENTS.md").write_bytes(text.encode())
    one = plant(Repository(repo.root))["AGENTS.md"]
    assert len(one.file.data) == one.size == len(text.encode())
    assert one.file.data.startswith(text.partition("See")[0].encode()) and b"@my\\ own.md" in one.file.data
