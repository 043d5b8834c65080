"""Grading by several models, or by one in several roles."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from dokimi.core.cell import Cell
from dokimi.core.contracts import Estimate, Judge, Model
from dokimi.core.errors import unknown
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.result import Figure, Result, Rows, Table
from dokimi.core.steps import every
from dokimi.judges._figures import delta_of, length_adjusted
from dokimi.judges._votes import vote
from dokimi.judges.rubric import Rubric

ROLES = {
    "technical_expert": "a maintainer of the software, who looks hardest at whether each name and claim is true",
    "developer_advocate": "someone who supports newcomers, and looks hardest at whether they could act on the answer",
    "doc_reviewer": "an editor of the manual, who looks hardest at what is left out or could mislead",
}
SPLIT_POINTS = 30
"""Votes that lie further apart than this are a split."""
MANY_SPLITS = 0.25


class Panel(Judge):
    """The mean of several rubric grades: one from each model in each role. Every member sees the reference."""

    text_only = True
    operational = frozenset({"allow_self"})

    models: tuple[Model, ...] = Field(min_length=1, description="The models that grade, such as [sonnet, gpt].")
    roles: tuple[str, ...] = Field(
        (),
        description=f"Whom each model reads as: {', '.join(ROLES)}, or a description such as `a security reviewer`. "
        "Default: those three for one model, and none for several.",
    )
    allow_self: bool = Field(False, description="Let the answering model sit on the panel.")

    @field_validator("roles")
    @classmethod
    def _known(cls, roles: tuple[str, ...]) -> tuple[str, ...]:
        for role in roles:
            if role not in ROLES and " " not in role.strip():
                raise ValueError(f"{unknown('role', role, ROLES)}, or a description of several words.")
        return roles

    @model_validator(mode="after")
    def _several(self) -> Self:
        if len(self.models) == len(self.roles) == 1:
            raise ValueError("a panel needs two members or more. Add a model or a role.")
        if len({digest(model.model_dump(mode="json")) for model in self.models}) < len(self.models):
            raise ValueError("a model is listed twice, so it would have two votes. Remove one.")
        if len(set(self.roles)) < len(self.roles):
            raise ValueError("a role is listed twice, so it would have two votes. Remove one.")
        return self

    @cached_property
    def _members(self) -> dict[str, Rubric]:
        members, seen = {}, Counter[str]()
        for model in self.models:
            for role in self.roles or (ROLES if len(self.models) == 1 else [""]):
                name = f"{model.label} as {role}" if role else model.label
                seen[name] += 1
                name += f" ({seen[name]})" * (seen[name] > 1)
                members[name] = Rubric(model=model, role=ROLES.get(role, role))
        return members

    @property
    def label(self) -> str:
        return f"panel of {len(self._members)} ({', '.join(model.label for model in self.models)})"

    @property
    def may_judge_itself(self) -> bool:
        return self.allow_self

    def check(self, items: Sequence[Item]) -> None:
        for member in self._members.values():
            member.check(items)

    def outline(self) -> Outline:
        prompts = [member.outline().hashes for member in self._members.values()]
        return Outline(notes=(f"members: {'; '.join(self._members)}",), hashes={"judge prompt": digest(prompts)})

    def fingerprint(self) -> Any:
        return [super().fingerprint(), self.outline().hashes["judge prompt"]]

    def estimate(self, item: Item) -> Iterable[Estimate]:
        return (call for member in self._members.values() for call in member.estimate(item))

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        """Every vote is needed: without a strict member, the mean would rise."""
        grades = await every(vote(member, attempt, cell) for member in self._members.values())
        votes = {name: grade.score or 0.0 for name, grade in zip(self._members, grades, strict=True)}
        metrics = {name: fmean(grade.metrics[name] for grade in grades) for name in grades[0].metrics}
        grade = Grade(fmean(votes.values()), metrics, reason=grades[0].reason, extra={"votes": votes})
        if not attempt.text.strip():
            return grade
        agreed = max(votes.values()) - min(votes.values()) <= SPLIT_POINTS
        reasons = (f"{name} ({each.score:.0f}): {each.reason}" for name, each in zip(votes, grades, strict=True))
        return replace(grade, metrics={**metrics, "agreement_rate": float(agreed)}, reason="\n".join(reasons))

    def annotate(self, result: Result, records: Sequence[Record]) -> Iterator[Table | str]:
        yield from length_adjusted(result, records)
        grades = [record.grade for record in records if record.grade and "agreement_rate" in record.grade.metrics]
        if not grades:
            return
        compared = [c for c in result.comparisons if c.verdict]
        rows: Rows = []
        for name in self._members:

            def given(record: Record, name: str = name) -> float | None:
                return record.grade.extra["votes"][name] if record.grade else None

            deltas = [delta_of(records, c, given, result) for c in compared]
            rows.append([name, fmean(grade.extra["votes"][name] for grade in grades), *deltas])
        agreement = fmean(grade.metrics["agreement_rate"] for grade in grades)
        yield Table(
            title="Panel",
            columns=["Member", "Mean vote", *(f"{c.arm} vs {c.against}" for c in compared)],
            rows=rows,
            note=f"All votes lay within {SPLIT_POINTS} points of each other on {agreement:.0%} of {len(grades):,} "
            "answers. The members' intervals are uncorrected, and decide nothing.",
        )
        if 1 - agreement > MANY_SPLITS:
            yield f"The panel was split on {1 - agreement:.0%} of the answers. Read its reasons in report.html."
        for column, c in enumerate(compared, 2):
            spans = [figure.ci for row in rows if isinstance(figure := row[column], Figure) and figure.ci]
            if any(low > 0 for low, _ in spans) and any(high < 0 for _, high in spans):
                yield f"Members of the panel disagree on whether {c.arm} is better or worse than {c.against}."
