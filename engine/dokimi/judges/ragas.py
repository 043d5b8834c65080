"""RAGAS metrics, as a cross-check beside another judge's score."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

from pydantic import Field

from dokimi.core.cell import Cell
from dokimi.core.contracts import Estimate, Judge, Model
from dokimi.core.errors import BadInput, Failure, Halt, install
from dokimi.core.item import Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.result import Figure, Result, Rows, Table
from dokimi.core.steps import every
from dokimi.core.structured import ask_once
from dokimi.judges._figures import delta_of
from dokimi.judges._model import ModelJudge
from dokimi.judges._votes import vote
from dokimi.judges.rubric import Rubric

Metric = Literal["factual_correctness", "answer_accuracy"]
CALLS = {"factual_correctness": 4, "answer_accuracy": 2}
INSTALL = f"{install('ragas')}."


class Ragas(ModelJudge):
    """The score and the verdict are the primary judge's. RAGAS holds each answer against the reference too."""

    text_only = True

    primary: Judge | None = Field(None, description="The judge that scores. Default: the rubric, with this model.")
    metrics: tuple[Metric, ...] = Field(("factual_correctness",), min_length=1, description="What RAGAS measures.")

    @cached_property
    def _primary(self) -> Judge:
        return self.primary or Rubric(model=self.model)

    @cached_property
    def _version(self) -> str:
        try:
            return version("ragas")
        except PackageNotFoundError as error:
            raise BadInput("judge", f"RAGAS is not installed. {INSTALL}") from error

    @property
    def label(self) -> str:
        return f"{self._primary.label}, checked by RAGAS ({self.model.label})"

    def fingerprint(self) -> Any:
        return [Judge.fingerprint(self), self._primary.fingerprint(), self._version]

    def outline(self) -> Outline:
        hashes = {} if self.primary else self._primary.outline().hashes
        return Outline(notes=(f"RAGAS {self._version}: {', '.join(self.metrics)}",), hashes=hashes)

    def check(self, items: Sequence[Item]) -> None:
        super().check(items)
        if self._primary.together or not self._primary.text_only:
            raise BadInput("judge.primary", "this must grade the text of one answer. Use checks, a rubric or a panel.")
        if not any(item.key.reference for item in items):
            raise BadInput("judge", "RAGAS needs a reference, and no item has one. Add expected_answer to them.")
        self._primary.check(items)
        _library()

    def estimate(self, item: Item) -> Iterable[Estimate]:
        yield from self._primary.estimate(item)
        if item.key.reference:
            yield from [self.one_call(item)] * sum(CALLS[name] for name in set(self.metrics))

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        grade = await vote(self._primary, attempt, cell)
        if not cell.item.key.reference:
            return grade
        names = list(dict.fromkeys(self.metrics))
        values = await every(self._measure(name, attempt.text, cell) for name in names)
        found = {f"ragas_{name}": value for name, value in zip(names, values, strict=True) if value is not None}
        return replace(grade, metrics={**grade.metrics, **found})

    async def _measure(self, name: Metric, text: str, cell: Cell) -> float | None:
        """None where RAGAS has no value: a cross-check that fails must not cost the cell its score."""
        if not text.strip():
            return 0.0
        metrics, bridge = _library()
        llm, given = bridge(self.model, cell, name), {"response": text, "reference": cell.item.key.reference}
        try:
            if name == "factual_correctness":
                result = await metrics.FactualCorrectness(llm=llm).ascore(**given)
            else:
                result = await metrics.AnswerAccuracy(llm=llm, max_retries=1).ascore(cell.item.prompt, **given)
        except (Failure, Halt) as error:
            llm.error = error
        if isinstance(llm.error, Halt):
            raise llm.error
        return None if llm.error or not math.isfinite(result.value) else 100 * float(result.value)

    def annotate(self, result: Result, records: Sequence[Record]) -> Iterator[Table | str]:
        yield from self._primary.annotate(result, records)
        rows: Rows = []
        for name in dict.fromkeys(self.metrics):
            value = partial(_metric, f"ragas_{name}")
            if gaps := sum(value(record) is None for record in records if record.grade and record.reference):
                yield f"RAGAS gave no {name} for {gaps:,} of the answers, so its figures leave them out."
            for c in result.comparisons:
                delta = delta_of(records, c, value, result)
                rows.append([f"{c.arm} vs {c.against}", name, Figure(value=c.delta, ci=c.ci), delta])
                if delta.ci and {"helps": delta.ci[1] < 0, "hurts": delta.ci[0] > 0}.get(c.verdict or ""):
                    yield f"RAGAS's {name} contradicts the verdict on {c.arm} against {c.against}."
        if rows:
            yield Table(
                title="RAGAS",
                columns=["Comparison", "Metric", "Primary delta", "RAGAS delta"],
                rows=rows,
                note="A cross-check on a scale of 0 to 100. Its intervals are uncorrected, and decide nothing.",
            )


def _metric(name: str, record: Record) -> float | None:
    return record.grade.metrics.get(name) if record.grade else None


@cache
def _library() -> tuple[Any, Any]:
    """RAGAS's metrics, and a model class for them whose calls are the cell's."""
    os.environ["RAGAS_DO_NOT_TRACK"] = "true"
    try:
        from ragas.llms.base import InstructorBaseRagasLLM
        from ragas.metrics import collections
    except ImportError as error:
        raise BadInput("judge", f"RAGAS cannot be loaded ({error}). {INSTALL}") from error
    return collections, type("Bridge", (_Bridge, InstructorBaseRagasLLM), {})


class _Bridge:
    """Keeps the first error, since some metrics swallow errors and ask again."""

    def __init__(self, model: Model, cell: Cell, metric: str) -> None:
        self._model, self._cell, self._metric = model, cell, metric
        self.error: Failure | Halt | None = None

    def generate(self, prompt: str, response_model: Any) -> Any:
        raise NotImplementedError("Only RAGAS's asynchronous metrics are used.")

    async def agenerate(self, prompt: str, response_model: Any) -> Any:
        if self.error:
            raise self.error
        identity, messages = [self._model.fingerprint(), self._metric, prompt], [{"role": "user", "content": prompt}]
        try:
            return await ask_once(self._cell.once, identity, _closed(response_model), self._model, messages, "ragas")
        except (Failure, Halt) as error:
            self.error = error
            raise


@cache
def _closed(shape: Any) -> Any:
    """The shape with a schema that allows no further keys at any depth, as strict providers require."""
    schema = shape.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part["additionalProperties"] = False
    return type(shape.__name__, (shape,), {"model_json_schema": classmethod(lambda cls: schema)})
