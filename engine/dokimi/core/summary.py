"""summary.json: a sweep's jobs, corrected as one family."""

from typing import Literal

from dokimi.core.gate import Gate
from dokimi.core.result import Comparison, GateResult, Looks, Part, Table

FORMAT = 1


class Job(Part):
    overrides: list[str]
    """Those in which it differs from other jobs."""
    folder: str | None = None
    """Relative to the sweep's folder. None where the job left no result."""
    created: str | None = None
    problem: str = ""
    """Why it failed or is unfinished."""
    model: str = ""
    harness: str = ""
    every_arm: str = ""
    looks: Looks | None = None
    scores: dict[str, float | None] = {}
    tables: list[Table] = []
    """The suite's own figures, where the job compares nothing."""
    warnings: list[str] = []

    @property
    def label(self) -> str:
        return " ".join(self.overrides) or self.model


class Row(Comparison):
    job: int
    """Its place in `jobs`."""


class Difference(Part):
    """Whether one comparison's effect differs between the models that faced the same items under the same settings."""

    arm: str
    against: str
    jobs: list[int]
    p: float | None
    """The smallest adjusted p-value of the pairs. None where too much is missing."""
    pairs: list[Comparison]
    """One model's effect less another's."""


class Summary(Part):
    format: int = FORMAT
    name: str
    alpha: float
    margin: float
    correction: Literal["holm", "bh"]
    jobs: list[Job]
    comparisons: list[Row]
    differences: list[Difference] = []
    rules: Gate | None = None
    """What the gate asked for."""
    gate: GateResult | None = None
    calls: int = 0
    cost_usd: float | None = 0.0

    @property
    def exit_status(self) -> int:
        if any(job.problem for job in self.jobs) or any(row.verdict == "incomplete" for row in self.comparisons):
            return 3
        return 1 if self.gate and not self.gate.passed else 0
