import pytest

from dokimi.content.prose import read_prose
from dokimi.core.errors import BadInput

PROSE = "The cat sat on the mat and had a nap. " * 6
GOOD = f"# Title\n\n{PROSE}\n\n```text\nshown\n```\n"
DOCS = ("suite=docs", "suite.path=docs", "suite.as_of=2024-03-14")


def grades(run, arm="current"):
    return {record.item: record.grade for record in run.records if record.arm == arm}


def freshness(run, arm="current"):
    return {page: grade.metrics.get("freshness") for page, grade in grades(run, arm).items()}


def test_the_shipped_example(dokimi):
    finished = dokimi.run("+experiment=docs_health")
    arm = finished.result["arms"]["current"]
    assert arm["scored"] > 10 and arm["ci"] is None and "examples" not in arm["metrics"]
    assert "examples unknown" in finished.text
    assert dokimi("verify", finished.out).status == 0


def test_structure(dokimi, run):
    pages = {
        "good.md": GOOD,
        "windows.MD": "\ufeff" + GOOD.replace("\n", "\r\n"),
        "header.md": GOOD.replace("# Title", "---\ntitle: T\n---"),
        "table.md": f"# Title\n\n{PROSE}\n\n| a | b |\n|---|--:|\n| {'word ' * 500} | c |",
        "open.md": GOOD.removesuffix("```\n"),
        "skips.md": GOOD + "### Deep\n",
        "comment.md": "```sh\n# not a title\n```",
        "empty.md": "",
    }
    for name, text in pages.items():
        dokimi.write(f"docs/{name}", text)
    assert {page: (grade.metrics["structure"], grade.reason) for page, grade in grades(run(*DOCS)).items()} == {
        "good.md": (100, ""),
        "windows.MD": (100, ""),
        "header.md": (100, ""),
        "table.md": (100, ""),
        "open.md": (80, "the fence at line 5 is never closed"),
        "skips.md": (pytest.approx(500 / 6), "a heading skips a level"),
        "comment.md": (50, "no title; fewer than 50 words of prose"),
        "empty.md": (0, "the page has no content"),
    }


def test_readability_is_of_english_prose_alone():
    assert read_prose(GOOD).grade() == pytest.approx(0.39 * 10 + 11.8 - 15.59)
    assert read_prose(GOOD.replace("shown", "internationalization " * 99)).grade() == read_prose(GOOD).grade()
    assert read_prose("Organizational interoperability necessitates standardization " * 9).grade() > 18
    assert read_prose("cafe\u0301s").words == read_prose("caf\u00e9s").words
    assert read_prose("Кошка сидит на ковре. " * 20).grade() is read_prose("Too short.").grade() is None


def test_freshness_follows_commits_through_moves(dokimi, run, git, commit):
    dokimi.write("manual/old é.md", GOOD)
    dokimi.write("manual/2024", "a name like a time")
    dokimi.write("manual/edited.md", GOOD + "a")
    commit("2024-01-01")
    git("mv", "manual", "docs")
    commit("2024-03-01")
    dokimi.write("docs/edited.md", GOOD + "b")
    commit("2024-03-14")
    dokimi.write("docs/draft.md", GOOD)
    before = {path: path.read_bytes() for path in (dokimi.folder / ".git").rglob("*") if path.is_file()}
    assert freshness(run(*DOCS)) == {"old é.md": 80, "edited.md": 100, "draft.md": None}
    assert freshness(run(*DOCS, "suite.as_of=2026-01-01")) == {"old é.md": 0, "edited.md": 0, "draft.md": None}
    assert freshness(run(*DOCS, "suite.path='manual@HEAD~2'")) == {"old é.md": 80, "edited.md": 80}
    assert before == {path: path.read_bytes() for path in (dokimi.folder / ".git").rglob("*") if path.is_file()}


def test_freshness_is_unknown_in_every_arm_if_one_has_no_history(dokimi, run, git, commit):
    dokimi.write("docs/a.md", GOOD)
    assert freshness(run(*DOCS)) == {"a.md": None}
    commit()
    git("clone", "--depth=1", dokimi.folder.as_uri(), "shallow")
    found = run(*DOCS, "+arms.baseline=snapshot:shallow/docs")
    assert freshness(found) == freshness(found, "baseline") == {"a.md": None}
    assert found.result.comparisons[0].delta == 0 and "Freshness is unknown" in found.result.warnings[0]


def test_snapshots_compare_on_shared_pages_and_gates_apply(dokimi, run, commit):
    dokimi.write("docs/kept.md", GOOD)
    dokimi.write("docs/removed.md", GOOD + "a")
    commit()
    (dokimi.folder / "docs/removed.md").unlink()
    dokimi.write("docs/added.md", "")
    dokimi.write("docs/kept.md", GOOD.replace("```text", "```"))
    words = (*DOCS, "+arms.baseline=snapshot:docs@HEAD")
    result = run(*words, "gate=no_regression").result
    (c,) = result.comparisons
    assert (c.arm, c.n, c.lost, c.delta, c.p, c.verdict) == ("current", 1, 0, pytest.approx(-8.75), None, None)
    assert result.tables[-1].rows == [["baseline", 1, "added.md"], ["current", 1, "removed.md"]]
    assert result.exit_status == 1
    assert run(*words, "gate.min_score=50").result.exit_status == 1
    assert run(*words, "gate.min_score=50", "suite.exclude=[added.md]").result.exit_status == 0


@pytest.mark.parametrize("sandbox", ["local", "docker"])
def test_examples_run_only_when_asked(dokimi, run, sandbox, request):
    if sandbox == "docker":
        request.getfixturevalue("engine")
    blocks = [
        ("python", "x = 1"),
        ("python", "assert x == 1"),
        ("sh", "false\ntrue"),
        ("python", "import no_such"),
        ("sh no-run", "false"),
        ("sh", "$ false"),
    ]
    dokimi.write("docs/a.md", "".join(f"```{info}\n{code}\n```\n" for info, code in blocks))
    dokimi.write("docs/b.md", GOOD)
    assert "examples" not in run(*DOCS).result.arms["current"].metrics
    found = grades(run(*DOCS, f"suite.sandbox={sandbox}", "suite.image=python:3.12-slim"))
    assert found["a.md"].metrics["examples"] == 50 and "examples" not in found["b.md"].metrics
    assert "line 11 fails (ModuleNotFoundError" in found["a.md"].reason


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("suite.path=docs@nope", 'no revision "nope"'),
        ("suite.path=docs/a.md", "this is a file"),
        ("suite.path=other", "no Markdown page"),
        ("+arms.x=docs:docs", "compares snapshots"),
        ("harness=chat", "Remove the harness"),
    ],
)
def test_bad_input(dokimi, run, commit, word, message):
    dokimi.write("docs/a.md", GOOD)
    dokimi.write("other/a.txt", "")
    commit()
    with pytest.raises(BadInput, match=message):
        run(*DOCS, word)


def test_pages_that_git_ignores_are_not_scored(dokimi, run, commit):
    dokimi.write(".gitignore", "venv/\n")
    dokimi.write("docs/a.md", GOOD)
    dokimi.write("docs/venv/other/README.md", "")
    commit()
    assert list(grades(run(*DOCS))) == ["a.md"]


@pytest.mark.parametrize("path", ["docs", "docs@HEAD"])
def test_examples_have_the_repository_and_are_not_blamed_for_the_image(dokimi, run, commit, path):
    dokimi.write("tools/make.sh", "cat .settings && rm .settings")
    settings = dokimi.write(".settings", "x")
    dokimi.write("docs/a.md", "```sh\nsh tools/make.sh\n```\n```sh\n./tools/gone.sh\n```\n")
    dokimi.write("docs/b.md", "```py\nimport no_such\n```\n```py\nno_such.go()\n```\n")
    dokimi.write("docs/c.md", "```sh\nno-such --help\n```\n```py\nprint(\n```\n")
    commit()
    found = grades(run(*DOCS, f"suite.path={path}", "suite.sandbox=local"))
    assert [grade.metrics.get("examples") for grade in found.values()] == [50, None, 0]
    assert "line 1 could not be tried" in found["c.md"].reason and settings.exists()
