"""Queries at which a skill should load, or should not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from pydantic import Field

from dokimi.content.question import read_inputs
from dokimi.content.trigger_lint import check_labels, first_asked, lint, summary
from dokimi.content.triggers import NOTHING, Label, TriggerSet, read_triggers, trigger_file
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Suite
from dokimi.core.errors import BadInput
from dokimi.core.hashing import digest
from dokimi.core.item import AnswerKey, Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline
from dokimi.core.record import Grade, Record
from dokimi.core.result import Design, Figure, Rows, Table
from dokimi.suites._shares import by_arm, rate, share

FIGURES = {
    "Recall": "recall_rate",
    "Misroutes": "misroute_rate",
    "False triggers": "false_trigger_rate",
    "Precision": "precision_rate",
    "Multi-loads": "multi_load_rate",
}


class Triggers(Suite):
    """Which skill loads at each query: skill-creator's query sets, and questions with `expected_skill`."""

    argument = "path"
    design = "descriptive"
    default_harness = "agent"
    only_judge = True

    path: ContentPath = Field(description="A trigger set, or a skill's folder with evals/trigger_eval_set.json.")
    skill: str | None = Field(
        None,
        description="The skill that `should_trigger` speaks of. "
        "Default: the one whose evals/ holds the set, or the catalog's only skill.",
    )

    @cached_property
    def _set(self) -> TriggerSet:
        return read_triggers(self.path, self.skill)

    def items(self) -> Sequence[Item]:
        queries = self._set.queries
        first, questions = first_asked(queries), [query.question for query in queries]
        return [
            Item(
                question.id,
                question.prompt,
                AnswerKey(f"Should load: {_expected(query.label)}", extra={"label": asdict(query.label)}),
                files,
                tags=question.tags,
                cluster=first.get(question.id) or str(question.lookup("cluster") or "") or None,
                source=query.label,
            )
            for query, question, files in zip(queries, questions, read_inputs(questions, self._set.path), strict=True)
        ]

    def default_judge(self, items: Sequence[Item]) -> str:
        return "selection"

    def default_arms(self) -> Mapping[str, Arm]:
        """No baseline: with no skills, nothing can load."""
        return {}

    def design_for(self, arms: int) -> Design:
        return "paired" if arms > 1 else self.design

    def withheld(self) -> Iterable[Path]:
        return (trigger_file(self.path),)

    def outline(self) -> Outline:
        queries = self._set.queries
        wanted = sum(query.label.wanted for query in queries)
        return Outline(
            notes=(f"{wanted:,} queries should load a skill, and {len(queries) - wanted:,} should not",),
            hashes={"queries": digest([(q.question.id, q.question.prompt, q.label) for q in queries])},
        )

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        if not arms:
            raise BadInput("arms", "no skills are offered. Add +arms.catalog=skill-catalog:DIR")
        for name, context in arms.items():
            if not any(skill.on_demand for skill in context.skills):
                fix = "Make it skill-catalog:DIR, where DIR holds one skill or many, or remove it."
                raise BadInput(f"arms.{name}", f"this arm offers no skill for the model to choose. {fix}")
            try:
                check_labels(self._set.queries, [skill for skill in context.skills if skill.on_demand])
            except BadInput as error:
                raise BadInput(self._set.path, f"with arms.{name}", *error.args) from error

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        for context in arms.values():
            yield from summary(self._set.queries, lint(self._set.queries, context.skills), ("names_skill", "repeated"))

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        labels = {item.id: item.source for item in items if isinstance(item.source, Label)}
        arms = by_arm(records)
        rows: Rows = [
            [title, *(rate(cells, metric, pooled=title == "Precision") for cells in arms.values())]
            for title, metric in FIGURES.items()
        ]
        rows.append(["Unknown cells", *(sum(cell.grade is None for cell in cells) for cells in arms.values())])
        yield Table(
            title="Skill selection",
            columns=["Percent (95% interval)", *arms],
            rows=rows,
            note="Of the queries that should load a skill, recall is the share at which it loaded, and misroutes the "
            "share at which only others did. False triggers are a share of the queries that should not. Precision is "
            "the share of loads that were right. A figure with no case behind it is undefined. Unknown cells count "
            "towards no figure.",
        )
        for name, cells in arms.items():
            yield _confusion(f"Confusion in {name}", cells, lambda cell: _expected(labels[cell.item]))


def _expected(label: Label) -> str:
    if not label.skills:
        return "the skill" if label.wanted else NOTHING
    return " or ".join(label.skills) if label.wanted else f"not {' or '.join(label.skills)}"


def _loaded(grade: Grade | None) -> str:
    return " + ".join(sorted(grade.extra["loaded"])) or NOTHING if grade else "unknown"


def _confusion(title: str, cells: Sequence[Record], expected: Callable[[Record], str]) -> Table:
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    for cell in cells:
        groups[expected(cell)].append(cell)
    rows: Rows = []
    for name, group in sorted(groups.items()):
        for loaded, count in Counter(_loaded(cell.grade) for cell in group).most_common():
            rows.append([name, loaded, count, _part(group, loaded) if loaded != "unknown" else None])
    return Table(title=title, columns=["Should load", "Loaded", "Cells", "Percent (95% interval)"], rows=rows)


def _part(group: Sequence[Record], loaded: str) -> Figure | None:
    return share(group, lambda grade: float(_loaded(grade) == loaded))
