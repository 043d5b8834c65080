"""Freezing an evaluation, noticing that it has changed, and spending its test split once."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Literal

from dokimi.config.build import build
from dokimi.config.compose import Composer, Invocation
from dokimi.config.layers import COMMAND_LINE
from dokimi.content.questions import read_records
from dokimi.content.skill import read_skill
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.core.files import MANIFEST_NAME, digest_files, read_artifact
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.result import Part
from dokimi.run.plan import make_plan
from dokimi.studies.optimize import repository
from dokimi.studies.optimize.state import Campaign, Split, State, home, load, locked, now, store

SPLITS = ("probe", "pr_val", "test")
RUNNER = "python3 evaluator/eval.py --skill-dir {skill} --dataset-dir {eval} --split {split} --output {output}"
CREDENTIAL = re.compile(
    r"(?i:(?:api[-_]?key|token|secret|password)[=:]|--(?:api[-_]?key|token|secret|password) |bearer )"
    r"[\"']?[\w.+/-]{8,}|\b(?:sk|ghp|hf)[-_][\w-]{20,}"
)


def freeze(
    state: State, eval_repo: Path, runner: str | None, words: Sequence[str], min_improvement: float, candidates: int
) -> Campaign:
    """`words` are a manifest and its overrides. With neither those nor a runner, the repository's files decide."""
    root, skill = eval_repo.resolve(), repository.at(state.skill)
    head = repository.clean_head(root)
    if head.repository != root or root.is_relative_to(skill.repository) or skill.repository.is_relative_to(root):
        raise BadInput(root, "the evaluation must be a git repository of its own, outside the skill's. Move it.")
    if any(home().is_relative_to(top) for top in (root, skill.repository)):
        raise BadInput(home(), "raw results would lie in a working tree. Set XDG_STATE_HOME to another folder.")
    if not (min_improvement == 0 or 1 <= min_improvement <= 100):
        raise BadInput("--min-improvement", "give points out of 100: 0, or 1 to 100. A share of 0.02 is 2.")
    if not 1 <= candidates <= 20:
        raise BadInput("--candidates", "give a number from 1 to 20.")
    read_skill(state.skill)
    invocation = Invocation.parse(words)
    if runner is not None and words:
        raise BadInput("--runner", "a campaign has a runner or a manifest, not both. Remove one.")
    if runner is None and not invocation.manifest and (words or (root / MANIFEST_NAME).exists()):
        invocation = Invocation.parse([root, *words])
    if not invocation.manifest:
        runner = _checked(runner, root)
    elif not invocation.manifest.is_relative_to(root):
        raise BadInput(invocation.manifest, "this manifest would not be frozen. Commit it in the eval repository.")

    splits = {}
    for name in SPLITS:
        found = [path for path in sorted(root.iterdir()) if path.stem.lower().replace("-", "_") == name]
        found = [
            path
            for path in found
            if path.suffix.lower() in (".jsonl", ".json", ".yaml", ".yml", ".csv", ".tsv")
            or (path.is_dir() and not runner)
        ]
        if len(found) > 1:
            raise BadInput(root, f"both {found[0].name} and {found[1].name} could be the {name} split. Keep one.")
        for path in found:
            experiment = None if runner else _resolve(invocation, path, state.skill)
            split = splits[name] = Split(path=path, sha256=_hash(path), rows=[], experiment=experiment)
            split.rows = [digest([folded(i.prompt), digest_files(i.files), i.given]) for i in items(split)]
    if "probe" not in splits:
        raise BadInput(root, 'there is no probe.jsonl. Add one, with a line {"question": ...} for each item.')
    for (name, one), (other, two) in combinations(splits.items(), 2):
        if shared := set(one.rows) & set(two.rows):
            row = next(number for number, row in enumerate(two.rows, 1) if row in shared)
            raise BadInput(two.path, f"question {row}", f"it is in {name} too, so {other} is not held out. Remove one.")
    return Campaign(
        eval_repo=root,
        eval_commit=head.commit,
        runner=runner,
        splits=splits,
        min_improvement=min_improvement,
        most_candidates=candidates,
    )


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def items(split: Split) -> Sequence[Item]:
    if split.experiment:
        return Experiment.model_validate(split.experiment).suite.items()
    questions = [record.get("question") for record in read_records(split.path)]
    for number, question in enumerate(questions, 1):
        if not isinstance(question, str) or not question.strip():
            raise BadInput(split.path, f"question {number}", "`question` must be text, and not empty. Write it.")
    return [Item(str(number), str(question)) for number, question in enumerate(questions, 1)]


def check_frozen(campaign: Campaign) -> None:
    moved = repository.clean_head(campaign.eval_repo).commit != campaign.eval_commit
    if moved or any(not one.path.exists() or _hash(one.path) != one.sha256 for one in campaign.splits.values()):
        fix = f"Go back to {campaign.eval_commit[:12]}, or start a new campaign with `dokimi optimize init`."
        raise BadInput(campaign.eval_repo, f"the evaluation has changed since it was frozen. {fix}")


def _hash(path: Path) -> str:
    return digest_files(read_artifact(path))


def _checked(runner: str | None, root: Path) -> str:
    if runner is None and not (root / "evaluator/eval.py").exists():
        raise BadInput(root, f"there is no {MANIFEST_NAME} and no evaluator/eval.py. Name a manifest or a --runner.")
    runner = RUNNER if runner is None else runner
    if not all(f"{{{name}}}" in runner for name in ("skill", "split", "output")):
        raise BadInput("--runner", f"it needs {{skill}}, {{split}} and {{output}}, as in: {RUNNER}")
    if CREDENTIAL.search(runner):
        raise BadInput("--runner", "it seems to hold a credential, which would be stored. Read that from a variable.")
    return runner


def _resolve(invocation: Invocation, split: Path, skill: Path) -> Json:
    """The manifest on one split. Of its arms only `skill` is kept, as the way in which every version is delivered."""
    composer = Composer(invocation)
    layers = composer.compose()
    arm = layers.open(("arms", "skill"), COMMAND_LINE)
    layers.set(("arms",), {"baseline": None, "skill": {"kind": "skill", **arm, "path": str(skill)}}, COMMAND_LINE)
    layers.set(("suite", "path"), str(split), COMMAND_LINE)
    for key in ("against", "gate", "stop", "out", "fresh"):
        layers.set((key,), None, COMMAND_LINE)
    return make_plan(build(composer, layers)).experiment.model_dump(mode="json")


class _Use(Part):
    format: Literal[1] = 1
    created: str
    rows: list[str]
    version: str
    finished: bool = False


@contextmanager
def only_use(split: Split, version: str) -> Iterator[None]:
    """Claims the questions before they are asked, for all campaigns and skills, in any order and any file.

    A measurement that gave no result can be finished, on the same version of the skill alone.
    """
    folder = home() / "tests"
    with locked(folder):
        for use in (load(_Use, path) for path in sorted(folder.glob("*.json"))):
            if set(use.rows) & set(split.rows) and (use.finished or use.version != version):
                fix = "Write new test questions" + ("." if use.finished else ", or finish with the same skill.")
                raise BadInput(split.path, f"a test split is measured once, and this was on {use.created}. {fix}")
        path, use = folder / f"{digest(split.rows)}.json", _Use(created=now(), rows=split.rows, version=version)
        store(use, path)
    yield
    store(use.model_copy(update={"finished": True}), path)
