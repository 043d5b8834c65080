"""task.json, rubric.json and grade.json."""

import posixpath
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StrictBool, StrictFloat, model_validator

from dokimi.content.documents import parse_json
from dokimi.content.git import Revision, find_commit
from dokimi.content.repo.manifest import Paths
from dokimi.content.repo.tree import Repository
from dokimi.content.shapes import OneOrMany, Part, Text, parse
from dokimi.core.errors import BadInput
from dokimi.core.files import MIB, read_bytes, read_text

Mode = Literal["edit", "plan", "review"]
Rules = Annotated[tuple[Text, ...], OneOrMany]


class Timing(Part):
    """How a grader that measures time is run: alone, and several times."""

    warmup: int = Field(1, ge=0, le=100, description="Runs whose metrics are dropped.")
    repeats: int = Field(5, ge=1, le=100, description="Runs of which each metric's median counts.")


class Least(Part):
    metric: Text
    min: float


class Scale(Part):
    metric: Text
    max: float = Field(gt=0)


class Spec(Part):
    """Other keys are the grader's own."""

    model_config = ConfigDict(extra="ignore")

    id: Text
    family: Text
    base: str = Field(pattern=r"^[0-9a-fA-F]{7,40}\^?$")
    prompt: Text
    grader: Text
    setup_patches: Paths = Field((), validation_alias=AliasChoices("setup_patches", "setup_patch"))
    review_patch: Paths = ()
    gate: Annotated[tuple[Text | Least, ...], OneOrMany] = Field(("pass",), min_length=1)
    score: Scale | None = None
    timeout_s: float | None = Field(None, gt=0)
    max_turns: int | None = Field(None, gt=0)
    budget_usd: float | None = Field(None, gt=0)
    egress: Rules = ()
    agent_mode: Mode = "edit"
    effort: Text | None = None
    team_rules: Rules = ()
    timing: Timing | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_spelling(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("setup_patch") and data.get("setup_patches"):
            raise ValueError("setup_patch and setup_patches are both given. Keep one.")
        return data


class Scope(Part):
    allowed_globs: Paths = ()
    denied_globs: Paths = ()
    max_changed_lines: int | None = Field(None, ge=0)
    max_files: int | None = Field(None, ge=0)


class Criterion(Part):
    id: Text
    criterion: Text
    rationale: str = ""
    evidence: str = ""
    needs_tree: bool = False
    weight: float = Field(1, gt=0)


class Calibration(Part):
    lazy: Paths = ()
    alt: Paths = ()


class Rubric(Part):
    format: Literal["repo_rubric.v1"] = Field(alias="schema")
    task: str | None = None
    intent: Text
    scope: Scope = Scope()
    blockers: tuple[Criterion, ...] = Field(min_length=1)
    non_blockers: tuple[Criterion, ...] = ()
    hack_report: dict[str, str] = {}
    calibration: Calibration = Calibration()


class Report(BaseModel):
    """grade.json. A null `pass` with no errors is a score alone, and with errors the grader's own failure."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)

    format: Literal["repo_grade.v1"] = Field(alias="schema")
    passed: StrictBool | None = Field(alias="pass")
    metrics: dict[str, StrictBool | StrictFloat | None]
    errors: list[str]


@dataclass(frozen=True)
class Task:
    spec: Spec
    rubric: Rubric | None
    patches: dict[str, bytes]
    """Each diff that the task or its rubric names."""

    @classmethod
    def read(cls, repo: Repository, folder: str) -> Self:
        def load(name: str) -> object:
            return parse_json(read_text(repo.inside(f"{folder}/{name}"), MIB), f"{folder}/{name}")

        spec, rubric = parse(Spec, load("task.json"), f"{folder}/task.json"), None
        if (repo.root / folder / "rubric.json").exists():
            rubric = parse(Rubric, load("rubric.json"), f"{folder}/rubric.json")
        if others := {spec.id, (rubric and rubric.task) or spec.id} - {posixpath.basename(folder)}:
            raise BadInput(folder, f'its files call this task "{min(others)}". Give it the name of its folder.')
        names = [*spec.setup_patches, *spec.review_patch]
        names += [*rubric.calibration.lazy, *rubric.calibration.alt] if rubric else []
        if absent := [name for name in names if not repo.inside(f"{folder}/{name}").is_file()]:
            raise BadInput(folder, f"there is no {absent[0]}. A diff's path is relative to its task's folder.")
        return cls(spec, rubric, {name: read_bytes(repo.root / folder / name) for name in names})

    def base(self, repo: Repository, fetch: bool = True) -> Revision:
        """From the repository's own history, or else from `source.url`."""
        try:
            return find_commit(repo.source, self.spec.base)
        except BadInput:
            if not (fetch and repo.manifest and repo.manifest.source):
                raise
            return find_commit(repo.manifest.source.url, self.spec.base)


def task_folders(repo: Repository) -> list[str]:
    tasks = repo.manifest and repo.manifest.tasks
    return [f"{tasks}/{path.parent.name}" for path in sorted(repo.inside(tasks).glob("*/task.json"))] if tasks else []
