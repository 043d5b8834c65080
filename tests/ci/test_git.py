import os
import subprocess

import pytest

from dokimi.arms.docs import Docs
from dokimi.config.build import load
from dokimi.content.git import on_disk, read_source
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.run.plan import make_plan
from support import world


def git(*words):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    return subprocess.run(["git", *who, *words], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def repo(dokimi, monkeypatch):
    """kiwi/ is committed on main with its answer key inside it, and then edited."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", dokimi.env["HOME"])
    monkeypatch.chdir(dokimi.folder)
    world.write(dokimi)
    (dokimi.folder / "questions.json").rename("kiwi/questions.json")
    dokimi.write("kiwi/scripts/né w.sh", "true\n").chmod(0o755)
    dokimi.write(".gitattributes", "*.sh export-ignore\n")
    (dokimi.folder / "kiwi/outside.md").symlink_to("../.gitattributes")
    git("init", "-qb", "main")
    git("add", ".")
    git("commit", "-qm", "one")
    dokimi.write("kiwi/SKILL.md", "---\nname: kiwi\ndescription: Edited.\n---\n\nNew.\n")
    return dokimi.folder


def plan(source):
    return make_plan(load(["suite.path=kiwi/questions.json", f"+arms.old='skill:{source}'", "model=haiku"]))


@pytest.mark.parametrize("source", ["kiwi@main", "kiwi/SKILL.md@HEAD~0", "kiwi/@main@{0}", "file://{repo}//kiwi@main"])
def test_a_revision_is_read_and_the_checkout_is_left_alone(repo, source):
    before = git("status", "--porcelain"), git("reflog")
    (skill,) = plan(source.replace("{repo}", str(repo))).arms["old"].context.skills
    assert world.MARK in skill.body
    files = {file.path: file.executable for file in skill.files}
    assert files["scripts/né w.sh"] and "outside.md" not in files
    assert "://" in source or "questions.json" not in files
    assert (git("status", "--porcelain"), git("reflog")) == before


def test_a_revision_hashes_like_its_checkout_and_stays_pinned(repo):
    first = plan("kiwi@main")
    config = first.experiment.model_dump(mode="json")
    assert config["arms"]["old"]["path"] == f"{repo}/kiwi@{git('rev-parse', 'main')}"
    git("stash")
    assert plan("kiwi").arms["old"].key == first.arms["old"].key
    git("stash", "pop")
    git("commit", "-qam", "two")
    assert plan("kiwi@main").arms["old"].key != first.arms["old"].key
    assert make_plan(Experiment.model_validate(config)).arms["old"].key == first.arms["old"].key


@pytest.mark.parametrize("arm", ["docs:kiwi", "docs:file://{repo}//kiwi", "agent:kiwi", "profile:kiwi/SKILL.md"])
def test_docs_and_profiles_have_revisions(repo, arm):
    words = ["suite.path=kiwi/questions.json", f"+arms.old='{arm.format(repo=repo)}@main'", "model=haiku"]
    first = make_plan(load(words))
    context = first.arms["old"].context
    assert world.MARK in "".join((*context.corpus, *context.system))
    assert (
        make_plan(Experiment.model_validate(first.experiment.model_dump(mode="json"))).arms["old"].key
        == first.arms["old"].key
    )
    with pytest.raises(BadInput, match="answer key"):
        make_plan(load([*words, f"arms.old={arm.split(':')[0]}:kiwi/questions.json@main"]))


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://example.com/pkg@1.0/README.md", "url"),
        ("https://example.com/2020/https://example.org/@me", "url"),
        ("https://example.com/a.git@v1", "path"),
        ("https://example.com/a//docs@release/1", "path"),
    ],
)
def test_a_page_is_told_from_a_repository(address, key):
    assert Docs.from_argument(address) == {key: address}


def test_a_deleted_folder_and_a_whole_repository_can_be_read(repo):
    (repo / "kiwi").rename("moved")
    assert (on_disk(read_source("kiwi@main"))[0] / "SKILL.md").is_file()
    assert (on_disk(read_source(".@main"))[0] / "kiwi/SKILL.md").is_file()
    (repo / "a@main").mkdir()
    assert read_source("a@main") == repo / "a@main"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kiwi@--output=x", "is not a revision"),
        ("kiwi@main..HEAD", "is not a revision"),
        ("kiwi@", "is not a revision"),
        ("kiwi@mian", "fetch-depth"),
        ("plum@main", "does not hold this path"),
        ("file://{repo}", "needs a revision"),
        ("file://{repo}@mian", "name a branch"),
        ("https://me:token@127.0.0.1/x@main", "credential helper"),
    ],
)
def test_a_bad_source_names_its_cause(repo, source, message):
    with pytest.raises(BadInput, match=message):
        plan(source.format(repo=repo))
    assert not (repo / "x").exists()
