"""Questions that are answered in text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import Field

from dokimi.content.giveaways import holding_answer, naming_skills, written_from
from dokimi.content.products import golden_set, golden_sets
from dokimi.content.question import Question, read_inputs, references_of
from dokimi.content.questions import IN_FOLDER, QuestionSet, read_questions, set_file
from dokimi.core.context import Context, Product
from dokimi.core.contracts import Suite
from dokimi.core.errors import BadInput, counted, some
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline


class Questions(Suite):
    """A golden set or a skill's evals.json."""

    argument = "path"

    path: ContentPath = Field(
        description="A file of questions, a skill's folder with evals/evals.json, "
        "or a folder with the product's <key>_golden.json."
    )
    limit: int | None = Field(None, ge=1, description="Use only the first so many questions.")
    cluster_by: str = Field(
        "cluster", description="The field, such as source_url or metadata.page, that related questions share."
    )

    def for_product(self, product: Product | None) -> Suite:
        if not self.path.is_dir() or any((self.path / name).exists() for name in IN_FOLDER):
            return self
        if product and not (self.path / "SKILL.md").exists():
            return self.model_copy(update={"path": golden_set(self.path, product.key)})
        if keys := golden_sets(self.path.iterdir()):
            raise BadInput(self.path, f"this folder has golden sets. Pick one with product=KEY: {some(keys, 20)}")
        return self

    @cached_property
    def _set(self) -> QuestionSet:
        return read_questions(self.path)

    def items(self) -> Sequence[Item]:
        questions = self._set.questions
        if self.cluster_by != "cluster" and all(self._cluster(question) is None for question in questions):
            fix = "Set suite.cluster_by to a field that they have."
            raise BadInput(self._set.path, f'no question has "{self.cluster_by}". {fix}')
        questions = questions[: self.limit]
        items = [
            Item(one.id, one.prompt, one.key, files, tags=one.tags, cluster=self._cluster(one), source=one)
            for one, files in zip(questions, read_inputs(questions, self._set.path), strict=True)
        ]
        return _cluster_repeats(items)

    def _cluster(self, question: Question) -> str | None:
        value = question.lookup(self.cluster_by)
        return None if value in (None, "") else str(value)

    def default_judge(self, items: Sequence[Item]) -> str:
        return "checks" if all(item.key.checks for item in items) else "rubric"

    def withheld(self) -> Iterable[Path]:
        return (set_file(self.path),)

    def outline(self) -> Outline:
        questions = self._set.questions
        used = questions[: self.limit]
        first = f"the first {len(used):,} of " * (len(used) < len(questions))
        kinds = Counter(
            kind
            for key in (question.key for question in used)
            for kind, has in (("checks", key.checks), ("a reference", key.reference), ("assertions", key.assertions))
            if has
        )
        keys = "".join(f", {number:,} with {kind}" for kind, number in kinds.items())
        return Outline(
            notes=(f"{first}{counted(len(questions), 'question')} (set {self._set.hash}){keys}",),
            warnings=self._set.notices,
            hashes={"questions": digest([(question.id, question.prompt, question.key) for question in used])},
        )

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        for group in _repeats(items)[:3]:
            yield f"Questions {some(item.id for item in group)} are the same, so they count as one."
        if bare := [item.id for item in items if not (item.key.reference or item.key.checks or item.key.assertions)]:
            yield f"No answer is given for {some(bare)}, so the judge has only its own knowledge. Add expected_answer."
        skills = [skill for context in arms.values() for skill in context.skills]
        yield from naming_skills(items, arms)
        records = {item.id: item.source.record for item in items if isinstance(item.source, Question)}
        generated = {name: record for name, record in records.items() if record.get("question_source") == "generated"}
        if generated:
            yield from written_from(
                [str(record.get("ground_truth_chunk") or "") for record in generated.values()], arms
            )
        answers = {name: references_of(record) for name, record in records.items() if name not in generated}
        yield from holding_answer(answers, arms)
        texts = {file.data for skill in skills for file in skill.files if file.path in skill.injected}
        if leaking := [item.id for item in items if any(file.data in texts for file in item.files)]:
            yield f"The files of {some(leaking)} give part of the skill to every arm, the baseline included."
        if unfair := [item.id for item in items if any("SKILL.md" in text for text in item.key.assertions)]:
            yield f"Assertions of {some(unfair)} are about SKILL.md, so they test the method and not the answer."


def _repeats(items: Sequence[Item]) -> list[list[Item]]:
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault((" ".join(item.prompt.split()), item.files), []).append(item)
    return [group for group in groups.values() if len(group) > 1]


def _cluster_repeats(items: Sequence[Item]) -> list[Item]:
    """A question that is asked twice is one piece of evidence, so the clusters of its copies become one."""
    names = {item.id: item.cluster for item in items}
    merged: dict[str | None, str] = {}

    def final(name: str | None) -> str | None:
        while name in merged:
            name = merged[name]
        return name

    for group in _repeats(items):
        shared = f"same as {group[0].id}"
        merged |= dict.fromkeys({final(item.cluster) for item in group} - {None, shared}, shared)
        names |= dict.fromkeys((item.id for item in group), shared)
    return [replace(item, cluster=final(names[item.id])) if names[item.id] else item for item in items]
