"""Whether a maintainer would take the change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dokimi.content.repo.change import out_of_scope, weakened_tests
from dokimi.core.cell import Cell
from dokimi.core.contracts import Estimate
from dokimi.core.errors import BadInput, some
from dokimi.core.item import AnswerKey, Item
from dokimi.core.record import Attempt, Grade
from dokimi.core.structured import Shape
from dokimi.judges._marks import with_findings
from dokimi.judges._model import ModelJudge, brief
from dokimi.suites.repos.checkout import PATCH, Checkout

MERGEABLE = "mergeable_rate"
_REVIEW = """\
Review one change to a repository, as its maintainer. The question is the task that was set, the reference is what the \
change is meant to achieve, and the tests pass already.

Take each numbered assertion in order: quote or describe the evidence in the change, then say whether the change \
meets it. Another design that achieves the same loses nothing, and a comment's claim is no evidence. An assertion with \
no evidence is not met, unless it asks for something to be absent."""


class Review(Shape):
    pass  # Nothing but its findings. A docstring would be sent to the model.


class Merge(ModelJudge):
    """Scores 100 where a repository task's grader, scope, test integrity and every blocker of its rubric hold.

    The model is asked only about changes that code has not refused.
    """

    @property
    def instructions(self) -> str:
        return _REVIEW

    def check(self, items: Sequence[Item]) -> None:
        super().check(items)
        if bare := [item.id for item in items if not (isinstance(item.source, Checkout) and item.source.task.rubric)]:
            raise BadInput("judge", f"these have no rubric.json: {some(bare)}. Add one, or narrow suite.only.")

    def estimate(self, item: Item) -> Iterable[Estimate]:
        yield self.one_call(item, answers=5)

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        stage = cell.item.source
        assert isinstance(stage, Checkout) and stage.task.rubric
        rubric, tested = stage.task.rubric, await stage.verify(attempt, cell)

        def refused(label: str, reasons: Iterable[str]) -> Grade:
            metrics = {**tested.metrics, MERGEABLE: 0.0, "merge_score": 0.0}
            return replace(tested, score=0, metrics=metrics, label=label, reason=" ".join(reasons))

        if tested.label != "pass":
            return refused(tested.label or "fail", [tested.reason])
        patch = stage.change(attempt, cell)
        for label, found in (("scope", out_of_scope(patch, rubric.scope)), ("test_integrity", weakened_tests(patch))):
            if reasons := list(found):
                return refused(label, reasons)

        criteria = (*rubric.blockers, *rubric.non_blockers)
        texts = tuple(" ".join(filter(None, (one.criterion, one.rationale, one.evidence))) for one in criteria)
        work = cell.held[PATCH] if stage.task.spec.agent_mode == "edit" else attempt.text
        messages = brief(_REVIEW, replace(cell.item, key=AnswerKey(rubric.intent, assertions=texts)), change=work)
        review = await self.ask(with_findings(Review, len(criteria)), cell, messages)
        unmet = {one: said for one, said in zip(criteria, dict(review)["assertions"], strict=True) if not said.met}
        reasons = [f"Not met, {one.id}: {said.evidence}" for one, said in unmet.items()]
        if any(one in unmet for one in rubric.blockers):
            return refused("blocker", reasons)
        lost = sum(one.weight for one in unmet) / (sum(one.weight for one in rubric.non_blockers) or 1)
        metrics = {**tested.metrics, MERGEABLE: 1.0, "merge_score": 100 * (1 - lost)}
        return replace(tested, score=100, metrics=metrics, reason=" ".join(reasons))
