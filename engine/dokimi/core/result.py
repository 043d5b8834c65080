"""result.json. Scores are 0-100; what is unknown is None."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from dokimi.core.record import Record

FORMAT = 1

Design = Literal["paired", "descriptive", "census"]
"""Paired suites get verdicts; descriptive ones only their summary; a census gets deltas with no p-value."""
Verdict = Literal["helps", "hurts", "no_effect", "inconclusive", "incomplete"]
Interval = tuple[float, float]


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False, protected_namespaces=())


class Figure(Part):
    """A number with its 95% interval."""

    value: float | None
    ci: Interval | None = None


Rows = list[list[Figure | str | int | float | None]]


class Table(Part):
    """Figures that a suite or a study adds to every report."""

    title: str
    columns: list[str]
    rows: Rows
    note: str = ""


class Spend(Part):
    """What the cells consumed when they were made, whether in this run or in a reused one."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cached_tokens: int = 0
    cost_usd: float | None = 0.0


class ArmResult(Part):
    mean: float | None
    ci: Interval | None = None
    cells: int
    scored: int
    missing: int
    subject: str
    """The model's name, or the harness's where no model plays a part."""
    harness: str
    served: list[str] = []
    causes: dict[str, int] = {}
    """Missing cells by cause."""
    outcomes: dict[str, int] = {}
    """Attempts by outcome, other than ok."""
    metrics: dict[str, float] = {}
    answering: Spend = Spend()
    judging: Spend = Spend()
    attempts_reused: int = 0
    grades_reused: int = 0
    notes: list[str] = []

    @property
    def has_holes(self) -> bool:
        """Whether too many cells are missing for its mean to stand."""
        return self.missing * 10 > self.cells


class Comparison(Part):
    arm: str
    against: str
    model: str
    against_model: str | None = None
    """Where the control has another model."""
    parts: tuple[str, str] | None = None
    """In an interaction, the arms with each part alone. The delta is `arm` less both of them, plus `against`."""
    group: str | None = None
    """In a breakdown, the items' tag and its value, such as `category: api`."""
    n: int
    """Items with a complete pair."""
    lost: int = 0
    """Items with none."""
    lost_share: float = 0.0
    """The share of single trials that lack a score in either arm."""
    unsure_share: float = 0.0
    """The share of single trials that tie only because the judge could not tell."""
    reached_share: float = 1.0
    """The share of items on which the model saw the artifact, where that depends on its choice or on retrieval."""
    arm_mean: float | None = None
    against_mean: float | None = None
    """Like `arm_mean`, over the complete pairs alone."""
    delta: float | None
    ci: Interval | None
    """It carries the same correction as `p_adjusted`."""
    p: float | None
    """It allows for a sequential run's looks, and not for other comparisons."""
    p_adjusted: float | None
    verdict: Verdict | None
    """None in a census, and for a group that is too small to test."""
    items_needed: int | None = None
    """For `inconclusive`: about how many items in all would settle it."""
    bounds: Interval | None = None
    """The delta under the worst and the best filling of the missing cells."""
    ci_bounds: Interval | None = None
    """The interval's lower end under the worst filling, and its upper end under the best."""
    wins: int = 0
    losses: int = 0
    ties: int = 0
    p_t: float | None = None
    p_wilcoxon: float | None = None
    d_z: float | None = None


class Stop(Part):
    cause: str
    detail: str


class Looks(Part):
    """The planned looks of a sequential run, and what a stop at one of them saved."""

    sizes: list[int]
    """How many items, or clusters of items, each look sees."""
    taken: int
    """The look that the verdicts are from, counted from 1."""
    items_planned: int
    cells_skipped: int = 0
    calls_saved: int = 0
    cost_saved_usd: float | None = 0.0
    """Like `calls_saved`, an estimate from the cells that were run."""


class Check(Part):
    """One rule of a gate, held against one comparison or arm."""

    rule: str
    subject: str
    passed: bool
    detail: str


class GateResult(Part):
    passed: bool
    checks: list[Check]


class Source(Part):
    """Content that was measured, so that a receipt can be checked against the disk."""

    role: str
    path: str | None = None
    sha256: str


class Receipt(Part):
    sources: list[Source] = []
    served: dict[str, list[str]] = {}
    """By role: model or judge."""
    versions: dict[str, str] = {}

    @property
    def hashes(self) -> dict[str, str]:
        """Of the sources, by role."""
        return {source.role: source.sha256 for source in self.sources}


class Result(Part):
    format: int = FORMAT
    name: str
    created: str
    seconds: float
    design: Design
    suite: str
    judge: str
    items: int
    trials: int
    seed: int
    alpha: float
    margin: float
    correction: Literal["holm", "bh"]
    arms: dict[str, ArmResult]
    comparisons: list[Comparison]
    families: dict[str, list[Comparison]] = {}
    """Further comparisons, each family corrected by itself."""
    tables: list[Table] = []
    excluded: dict[str, str] = {}
    warnings: list[str] = []
    stopped: Stop | None = None
    """Why the run was cut short."""
    looks: Looks | None = None
    """None unless the run could stop early."""
    calls: int = 0
    cost_usd: float | None = 0.0
    """Like `calls`, what this run itself spent."""
    receipt: Receipt = Receipt()
    gate: GateResult | None = None

    @property
    def exit_status(self) -> int:
        return 3 if self.unfinished else 1 if self.gate and not self.gate.passed else 0

    @property
    def unfinished(self) -> bool:
        compared = {name for c in self.comparisons if c.verdict for name in (c.arm, c.against)}
        holes = any(arm.has_holes for name, arm in self.arms.items() if name not in compared)
        incomplete = any(comparison.verdict == "incomplete" for comparison in self.comparisons)
        return bool(self.stopped or incomplete or holes)


@dataclass(frozen=True)
class Run:
    """All that a run folder holds."""

    result: Result
    records: Sequence[Record] = field(repr=False)
    """Left out of the repr, which `asyncio.run` takes of what a task returns."""
    config: dict[str, Any]
    recall: Callable[[str], bytes]
    """The evidence with a digest from `Attempt.files` or `Grade.files`."""
