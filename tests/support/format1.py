"""Makes the fixtures of format 1: a store, a run, a sweep and a campaign.

    PYTHONPATH=tests python -m support.format1

Once format 1 is released they must stay as they are. A test that fails on them calls for a migration.
"""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from support import world
from support.command import ROOT, Dokimi
from support.provider import Provider

FIXTURES = ROOT / "tests/sound/format1"
PLACE = "/project"
"""Stands for the folder in which they were made."""
ENDPOINT = {"kind": "endpoint", "name": "subject", "base_url": "http://model.invalid/v1"}
"""A key holds the model's address, so that is fixed, and the test's provider is its proxy."""
RUN = ["run.yaml", "store=store.db"]
SWEEP = ["-m", "sweep.yaml", "store=store.db", "model.name=subject,other"]


def _runs(dokimi):
    world.write(dokimi, 6)
    common = {"suite": {"path": "questions.json"}, "arms": {"skill": "skill:kiwi"}, "model": ENDPOINT}
    dokimi.write("sweep.yaml", common)
    dokimi.write("run.yaml", common | {"judge": {"kind": "rubric", "model": ENDPOINT | {"name": "judge"}}})
    for words in ([*RUN, "out=run"], [*SWEEP, "out=sweep"]):
        assert (finished := dokimi(*words)).status == 0, finished.text
    with closing(sqlite3.connect(dokimi.folder / "store.db", isolation_level=None)) as store:
        store.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")


def _campaign(dokimi):
    """One candidate, which becomes a pull request, and a test split that has been used."""
    dokimi.write("skill/SKILL.md", "---\nname: kiwi\ndescription: Use for service ports.\n---\nAsk around.\n")
    dokimi.write("evals/dokimi.yaml", {"model": ENDPOINT, "suite": {"path": "probe.jsonl"}, "trials": 1})
    for start, split in enumerate(("probe", "pr_val", "test")):
        numbers = [70 * start + 10 * tens + 5 for tens in range(7)]
        rows = (
            {"question": f"Which port does service {n} use?", "checks": {"must_include": [world.port(n)]}}
            for n in numbers
        )
        dokimi.write(f"evals/{split}.jsonl", "\n".join(map(json.dumps, rows)))
    for folder in ("skill", "evals"):
        for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            who = ["-c", "user.name=U", "-c", "user.email=u@example.org"]
            subprocess.run(["git", *who, *words], cwd=dokimi.folder / folder, env=dokimi.env, check=True)
    dokimi.write("fix.sh", f"echo 'See the {world.MARK}.' >> skill/SKILL.md")
    for words in (
        ["init", "--eval-repo=evals", "--candidates=1"],
        ["run", "harness=command", "harness.command='sh fix.sh'", "sandbox=local"],
        ["measure", "--split=test", "--pr=1"],
    ):
        finished = dokimi("optimize", *words, "--skill=skill", env={"XDG_STATE_HOME": str(dokimi.folder / "state")})
        assert finished.status == 0, finished.text
    home = dokimi.folder / "state/dokimi/optimize"
    (dokimi.folder / "campaign").mkdir()
    shutil.copy(next(home.glob("*/state.json")), dokimi.folder / "campaign")
    shutil.copy(next(home.glob("tests/*.json")), dokimi.folder / "campaign/used.json")
    for name in ("skill", "evals", "state"):
        shutil.rmtree(dokimi.folder / name)
    (dokimi.folder / "fix.sh").unlink()


def _without_paths(folder):
    for path in list(folder.rglob("*.html")):  # They are large, and are never read back.
        path.unlink()
    for path in (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".db"):
        path.write_text(path.read_text().replace(str(folder), PLACE))
    # Only its name is ever read, and Hydra fills it with the paths of the installation.
    (folder / "sweep/multirun.yaml").write_text("{}\n")
    for path in folder.rglob("seal.json"):
        seal = json.loads(path.read_text())
        kept = (name for name in seal["sha256"] if (path.parent / name).exists())
        seal["sha256"] = {name: sha256((path.parent / name).read_bytes()).hexdigest() for name in kept}
        path.write_text(json.dumps(seal, indent=2) + "\n")


def make():
    with TemporaryDirectory() as scratch, TemporaryDirectory() as home, Provider(world.script) as provider:
        dokimi = Dokimi(Path(scratch).resolve(), home)
        dokimi.env["http_proxy"] = provider.root
        _runs(dokimi)
        _campaign(dokimi)
        _without_paths(dokimi.folder)
        shutil.rmtree(FIXTURES, ignore_errors=True)
        shutil.copytree(scratch, FIXTURES)


if __name__ == "__main__":
    make()
