import json

import pytest

from dokimi.cli.main import dispatch
from dokimi.core.errors import BadInput

MANIFEST = ".agent-eval/repo-eval.yaml"
LEAST = "schema: repo_manifest.v1\nid: toy\nguidance: {globs: [AGENTS.md]}\n"
TASKS = "eval_dir: ev\ntasks: ev/tasks\nentry_points: {grade: 'sh {eval_dir}/grade.sh {out}'}\n"
TREE = {
    "src/pkg/core.py": "",
    "docs/guide.md": "",
    "Makefile": "test lint: src\n\ttrue\n",
    "package.json": {"scripts": {"build": ""}},
    ".gitignore": "src/generated/\n",
}


@pytest.fixture
def validate(capsys):
    def run(source):
        status = dispatch(["repo", "validate", str(source), "--json"])
        found = json.loads(capsys.readouterr().out)
        return status, [f"{one['place']} {one['detail']}" for one in found if one["status"] == "error"]

    return run


def test_what_guidance_names_must_exist(repo, validate):
    text = "See [it](docs/gone.md) and\n`src/pkg/gone.py`.\n\n@docs/lost.md\n\n```sh\nmake tests\n"
    repo.write(TREE | {"AGENTS.md": text + "npm run dev\npython src/run.py --fast\n```\n"})
    names = ["1 docs/gone.md", "2 src/pkg/gone.py", "4 @docs/lost.md", "7 make tests", "8 npm run dev", "9 src/run.py"]
    assert validate(repo.root) == (1, [f"AGENTS.md:{name} does not exist." for name in names])


def test_prose_raises_no_false_alarm(repo, validate):
    lines = [
        "[a](/docs/guide.md#top) [b](https://example.com/x.md) [c](../../issues) [d](#here)",
        "`pkg/core.py:12` `origin/main` `src/<name>.py` `src/my_module.py` `src/generated/api.py` `/etc/hosts`",
        "`src/test_EventNameHere.py` `src/test_specific.py` [empty](%20)\rwith an old Mac's line end.",
        "Create `src/pkg/extra.py` for that.",
        "Ask @octocat, use @scope/package, and `@docs/none.md`. Run `make lint` and `npm run build`.",
    ]
    repo.write(TREE | {"src/AGENTS.md": "\n\n".join(lines)})
    assert validate(repo.root) == (0, [])


def test_a_revision_is_read_and_nothing_is_run_or_changed(repo, validate, tmp_path):
    first = repo.commit(TREE | {"AGENTS.md": "[guide](docs/guide.md)"})
    (repo.root / "docs/guide.md").unlink()
    repo.git("config", "core.fsmonitor", f"touch {tmp_path}/ran")
    before = repo.state()
    assert [validate(source)[0] for source in (repo.root, f"{repo.root}@HEAD", f"file://{repo.root}@{first}")] == [
        1,
        0,
        0,
    ]
    assert repo.state() == before and not (tmp_path / "ran").exists()


def test_a_manifest_must_be_honest(repo, validate):
    task = {"id": "t", "family": "f", "base": "0" * 40, "prompt": "p", "grader": "g"}
    repo.commit({MANIFEST: LEAST + TASKS + "build_systems: [bazel]", "ev/tasks/t/task.json": task})
    status, errors = validate(repo.root)
    expected = ["AGENTS.md matches no file", "ev/grade.sh does not exist", "bazel has no file", "has no revision"]
    assert status == 1 and all(part in error for part, error in zip(expected, errors, strict=True))


@pytest.mark.parametrize(
    ("manifest", "revision", "message"),
    [
        (LEAST, "@nope", 'no revision "nope"'),
        (LEAST.replace("globs", "glob"), "", 'guidance: no key "glob". Did you mean "globs"'),
        (LEAST.replace("AGENTS", "../AGENTS"), "", "leaves the tree"),
        (LEAST + TASKS.replace("ev", "out").replace("outal", "eval"), "", "leaves the tree"),
        (LEAST + TASKS.replace("{out}", "{output}"), "", 'no placeholder "output"'),
        (LEAST + "tasks: ev/tasks", "", "Give all or none"),
    ],
)
def test_bad_input(repo, validate, manifest, revision, message):
    (repo.root / "out").symlink_to(repo.root.parent)
    repo.commit({MANIFEST: manifest, "AGENTS.md": "Be brief."})
    with pytest.raises(BadInput, match=message):
        validate(f"{repo.root}{revision}")


def test_a_hedge_covers_its_own_sentence_and_a_dependency_is_no_script(repo, validate):
    text = (
        "Tests are in `src/gone.py`. Add one like `src/b.py`.\n\n[It](docs/example.md)\n\n`npm run lint`, `npm run b`"
    )
    package = {"scripts": {"a": 'echo "${x}"', "b": ""}, "dependencies": {"lint": "1"}}
    repo.write(TREE | {"package.json": package, "AGENTS.md": f"{text}\n\n`python -m pytest src/t.py`"})
    names = [error.split()[-4] for error in validate(repo.root)[1]]
    assert names == ["src/gone.py", "docs/example.md", "lint", "src/t.py"]


def test_a_folder_that_does_not_exist(repo, validate):
    with pytest.raises(BadInput, match="does not exist"):
        validate(repo.root / "nope")
