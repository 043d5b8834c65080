"""Personas, then drafts, then the checks that a draft must pass to become a question."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

from dokimi.content.giveaways import calling, holds
from dokimi.content.personas import Persona
from dokimi.core.chat import Json, count_tokens
from dokimi.core.context import Product
from dokimi.core.contracts import Estimate, Model, Remember
from dokimi.core.steps import every
from dokimi.core.structured import Shape, ask_once, schema_of
from dokimi.suites.writing import briefs
from dokimi.suites.writing.briefs import Draft, Review
from dokimi.suites.writing.material import Material, Passage
from dokimi.suites.writing.repeats import Seen

BATCH = 6
EXCERPTS = 12
SHORTEST_QUOTE = 20
DRAFT_TOKENS, REVIEW_TOKENS, PERSONA_TOKENS = 200, 80, 150
"""Typical sizes, for the plan's price."""


@dataclass(frozen=True)
class Written:
    personas: Sequence[Persona]
    records: Sequence[Json]
    dropped: Counter[str]


@dataclass(frozen=True)
class Writer:
    model: Model
    material: Material
    product: Product | None
    personas: Sequence[Persona]
    """The user's own. With none, the model proposes some."""
    types: Sequence[str]
    difficulties: Sequence[str]
    orders: int

    @cached_property
    def _passages(self) -> list[Passage]:
        """The passage of each order. None is used twice before all are used once."""
        shuffled = random.Random(0).sample(self.material.passages, len(self.material.passages))
        return list(islice(cycle(shuffled), self.orders))

    @cached_property
    def _batches(self) -> list[list[int]]:
        """Orders on one passage go together, so that the model can keep them apart."""
        numbers = sorted(range(self.orders), key=lambda n: n % len(self.material.passages))
        return [numbers[at : at + BATCH] for at in range(0, self.orders, BATCH)]

    @property
    def _about(self) -> Json:
        return self.product.model_dump(include={"key", "name", "description"}) if self.product else {}

    def _excerpts(self, numbers: Sequence[int]) -> list[Json]:
        distinct = dict.fromkeys(self._passages[n] for n in numbers)
        return [{"source": passage.source, "text": passage.text} for passage in distinct]

    def _dealt[T](self, axis: str, values: Sequence[T]) -> list[T]:
        """Each value equally often, shuffled apart from the other axes so that none stands in for another."""
        return random.Random(axis).sample(list(islice(cycle(values), self.orders)), self.orders)

    def estimate(self) -> Iterator[Estimate]:
        if not self.personas:
            excerpts = self._excerpts(range(min(EXCERPTS, self.orders)))
            yield Estimate(self.model, count_tokens(f"{briefs.PROPOSE}{excerpts}"), 5 * PERSONA_TOKENS)
        for batch in self._batches:
            read = count_tokens(f"{briefs.WRITE}{self._excerpts(batch)}") + len(batch) * PERSONA_TOKENS
            drafts = len(batch) * DRAFT_TOKENS
            yield Estimate(self.model, read, drafts)
            yield Estimate(self.model, count_tokens(briefs.REVIEW) + drafts, len(batch) * REVIEW_TOKENS)

    async def write(self, remember: Remember) -> Written:
        """Raises `Failure` or `Halt` unless every call succeeds, after all that can finish is stored."""
        personas = list(self.personas) or await self._propose(remember)
        axes = {"persona": [p.id for p in personas], "category": self.types, "difficulty": self.difficulties}
        dealt = {axis: self._dealt(axis, values) for axis, values in axes.items()}
        tags = [{axis: values[n] for axis, values in dealt.items()} for n in range(self.orders)]
        ended = await every(self._batch(remember, batch, tags, personas) for batch in self._batches)
        outcomes = {n: outcome for batch in ended for n, outcome in batch.items()}
        records, dropped, seen = list[Json](), Counter[str](), Seen()
        for n, draft in sorted(outcomes.items()):
            if isinstance(draft, str) or seen.repeats(draft.question, draft.quote):
                dropped[draft if isinstance(draft, str) else "near-duplicate"] += 1
                continue
            texts = {"question": draft.question, "expected_answer": draft.answer, "ground_truth_chunk": draft.quote}
            origin = {"cluster": self._passages[n].source, "question_source": "generated"}
            records.append({"id": f"g{len(records) + 1:04d}", **texts, **tags[n], **origin})
        return Written(personas, records, dropped)

    async def _propose(self, remember: Remember) -> list[Persona]:
        material = {"product": self._about, "excerpts": self._excerpts(range(min(EXCERPTS, self.orders)))}
        reply = await self._ask(remember, briefs.Personas, briefs.PROPOSE, material)
        return list({persona.id: persona for persona in reply.personas}.values())

    async def _batch(
        self, remember: Remember, batch: Sequence[int], tags: Sequence[Json], personas: Sequence[Persona]
    ) -> dict[int, Draft | str]:
        """For each order, its draft, or the reason why it has none."""
        excerpts = self._excerpts(batch)
        places = {excerpt["text"]: place for place, excerpt in enumerate(excerpts)}
        material = {
            "product": self._about,
            "personas": [p.model_dump() for p in personas if any(tags[n]["persona"] == p.id for n in batch)],
            "passages": dict(enumerate(excerpts)),
            "orders": [{"order": n, **tags[n], "passage": places[self._passages[n].text]} for n in batch],
        }
        drafts = {d.order: d for d in (await self._ask(remember, briefs.Drafts, briefs.WRITE, material)).drafts}
        outcomes: dict[int, Draft | str] = {n: self._fault(drafts.get(n), n) or drafts[n] for n in batch}
        if sound := [draft.model_dump() for draft in outcomes.values() if isinstance(draft, Draft)]:
            reply = await self._ask(remember, briefs.Reviews, briefs.REVIEW, {"product": self._about, "drafts": sound})
            reviews = {review.order: review for review in reply.reviews}
            outcomes |= {d["order"]: fault for d in sound if (fault := _objection(reviews.get(d["order"])))}
        return outcomes

    def _fault(self, draft: Draft | None, order: int) -> str | None:
        if draft is None or not (draft.question.strip() and draft.answer.strip()):
            return "not written"
        if len(draft.quote.strip()) < SHORTEST_QUOTE or not holds(self._passages[order].text, draft.quote):
            return "quote not in the docs"
        own = {str(name).casefold() for name in (self._about.get("key"), self._about.get("name"))}
        names = (name for name in self.material.names if name.casefold() not in own or "skill" in draft.question)
        if "SKILL.md" in draft.question or any(calling(name).search(draft.question) for name in names):
            return "names the artifact"
        return "holds its own answer" if holds(draft.question, draft.answer) else None

    async def _ask[S: Shape](self, remember: Remember, shape: type[S], instructions: str, material: Json) -> S:
        messages = briefs.brief(instructions, material)
        identity = [self.model.fingerprint(), messages, schema_of(shape)]
        return await ask_once(remember, identity, shape, self.model, messages, "unreadable_reply")


def _objection(review: Review | None) -> str | None:
    if review is None:
        return "not reviewed"
    faults = {
        "answer not supported by its quote": not review.supported,
        "trivia": review.trivia,
        "needs the docs to be understood": not review.standalone,
    }
    return next((fault for fault, found in faults.items() if found), None)
