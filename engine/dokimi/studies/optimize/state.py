"""What is kept about one skill: its campaign, issues, pull requests and policy. It lies outside every repository."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from pydantic import Field

from dokimi.core.chat import Json
from dokimi.core.errors import BadInput
from dokimi.core.hashing import digest
from dokimi.core.result import Interval, Part
from dokimi.report.stored import read_stored, write_files

FORMAT = 1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Split(Part):
    path: Path
    sha256: str
    rows: list[str]
    """A hash of each question."""
    experiment: Json | None = None
    """The resolved manifest, where there is no runner."""


class Outcome(Part):
    """One gate on one candidate, in points."""

    passed: bool
    before: float
    after: float
    delta: float
    ci: Interval | None = None
    p_adjusted: float | None = None
    """None without per-item results."""


class Candidate(Part):
    number: int
    base: str
    """The hash of the version that it revises."""
    verdict: str
    probe: Outcome | None = None
    pr_val: Outcome | None = None


class Campaign(Part):
    created: str = Field(default_factory=now)
    eval_repo: Path
    eval_commit: str
    runner: str | None
    splits: dict[str, Split]
    min_improvement: float
    most_candidates: int
    """Fixed beforehand, since every p-value is corrected for it."""
    candidates: list[Candidate] = []
    test: str = ""
    """The result of the test split, in words."""

    @property
    def left(self) -> int:
        """A candidate that was refused was never measured, and so had no chance to be lucky."""
        return self.most_candidates - sum(one.probe is not None for one in self.candidates)


class Issue(Part):
    number: int
    category: str
    count: int
    of: int
    open: bool = True


class Pull(Part):
    number: int
    issue: int
    status: Literal["open", "merged", "closed"] = "open"
    branch: str
    commit: str
    into: str
    base: str
    eval_commit: str
    candidate: Candidate
    references: dict[str, str]
    """The licence of each."""
    note: str
    warnings: list[str]


class State(Part):
    format: Literal[1] = 1
    skill: Path
    campaign: Campaign | None = None
    earlier: list[Campaign] = []
    issues: list[Issue] = []
    pulls: list[Pull] = []
    merge_if: str | None = None
    """The test command of the saved policy."""

    @property
    def folder(self) -> Path:
        return home() / digest(str(self.skill))[:16]

    @classmethod
    def read(cls, skill: Path) -> Self:
        new = cls(skill=skill.resolve())
        return load(cls, new.folder / "state.json") if (new.folder / "state.json").exists() else new

    def save(self) -> None:
        store(self, self.folder / "state.json")

    def current(self) -> Campaign:
        if not self.campaign:
            raise BadInput(self.skill, "this skill has no campaign. Check --skill, or run `dokimi optimize init`.")
        return self.campaign

    @property
    def waiting(self) -> Pull | None:
        return next((pull for pull in self.pulls if pull.status == "open"), None)

    def pull(self, number: int) -> Pull:
        if not 1 <= number <= len(self.pulls):
            raise BadInput(f"there is no pull request {number}. See `dokimi optimize list`.")
        return self.pulls[number - 1]


def home() -> Path:
    return user_state_path("dokimi").resolve() / "optimize"


def load[P: Part](cls: type[P], path: Path) -> P:
    return read_stored(
        path, cls, FORMAT, "It was left as it is. Mend it, or restore it from a backup.", _contradictions
    )


def _contradictions(state: Part) -> Iterator[str]:
    if not isinstance(state, State):
        return
    if any(not 1 <= pull.issue <= len(state.issues) for pull in state.pulls):
        yield "a pull request is for an issue that it does not list"
    if state.campaign and ("probe" not in state.campaign.splits or state.campaign.most_candidates < 1):
        yield "its campaign has no probe, or may try no candidate"


def store(value: Part, path: Path) -> None:
    write_files(path.parent, {path.name: [value.model_dump_json(indent=2).encode()]})


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise BadInput("another `dokimi optimize` is at work here. Wait until it has ended.") from error
    except OSError as error:
        raise BadInput(folder, f"{error.strerror}. Set XDG_STATE_HOME to a folder that can be written.") from error
    with held:
        yield


@contextmanager
def editing(skill: Path) -> Iterator[State]:
    with locked(State(skill=skill.resolve()).folder):
        yield State.read(skill)
