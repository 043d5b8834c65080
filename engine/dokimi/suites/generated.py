"""Questions that a model writes from documentation, once."""

import json
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field, PrivateAttr

from dokimi.content.documents import read_json
from dokimi.content.giveaways import FLATTERS
from dokimi.content.personas import read_personas
from dokimi.content.question import read_question
from dokimi.content.questions import QuestionSet
from dokimi.core.chat import Json
from dokimi.core.context import Context, Product
from dokimi.core.contracts import Arm, Estimate, Model, Remember, Suite
from dokimi.core.errors import BadInput, Failure, Halt, some
from dokimi.core.hashing import digest
from dokimi.core.item import AnswerKey, Item
from dokimi.core.node import ContentPath, OutputPath, locate
from dokimi.core.plugin import Outline, Plugin
from dokimi.suites.questions import Questions
from dokimi.suites.writing.material import read_material
from dokimi.suites.writing.writer import Writer, Written

SPARE = 1.5
"""Drafts for each question that is wanted, since some are dropped."""
TYPES = ("conceptual", "how-to", "troubleshooting", "comparison", "performance")
DIFFICULTIES = ("beginner", "intermediate", "advanced")
UNSAVED = "No question file was saved."


class Generated(Questions):
    """Questions that a model writes from the docs at the first run. Later runs read the saved file."""

    argument = "docs"

    docs: ContentPath = Field(description="The file or folder of documentation that grounds the answers.")
    path: OutputPath = Field(
        Path(), description="The JSON file of the set, never overwritten. Default: one under ./questions/."
    )
    model: Model = Field(description="The model that writes and reviews the questions, such as sonnet.")
    include: tuple[str, ...] = Field((), description="Patterns of the files to read. Default: the known types.")
    personas: ContentPath | None = Field(None, description="A file of personas. Default: the model proposes five.")
    count: int = Field(40, ge=1, le=2000, description="Questions to save.")
    at_least: int | None = Field(None, ge=1, description="Accept a set as short as this. Default: `count`.")
    types: tuple[str, ...] = Field(TYPES, min_length=1, description="Kinds of question, saved as `category`.")
    difficulties: tuple[str, ...] = Field(DIFFICULTIES, min_length=1, description="Levels of difficulty.")
    read_artifact: bool = Field(False, description="Also write from the artifact under test, which flatters it.")
    _product: Product | None = PrivateAttr(None)
    _writer: Writer | None = PrivateAttr(None)
    """Set by a plan that found no file."""

    def for_product(self, product: Product | None) -> Suite:
        suite = self
        if "path" not in self.model_fields_set:
            # Not beside the manifest, which may be a shipped one. The hash keeps two folders called docs apart.
            name = f"questions/{self.docs.stem}-{digest(str(self.docs))[:8]}.json"
            suite = self.model_copy(update={"path": locate(name)})
        suite._product = product
        return suite

    def items_for(self, arms: Sequence[Arm], withheld: Sequence[Path]) -> Sequence[Item]:
        """Until the file exists, stand-ins of a typical size let the rest of the run be checked and priced."""
        self._writer = None
        if self.path.is_file():
            return self.items()
        if self.path.suffix.lower() != ".json" or not next(filter(Path.exists, self.path.parents)).is_dir():
            raise BadInput("suite.path", self.path, "the set is saved as JSON. Name a .json file in a folder.")
        try:
            self.model.check("judge")
        except BadInput as error:
            raise BadInput("suite.model", f"{self.model.label} is unfit to review drafts. Use a larger one.") from error
        self._writer = Writer(
            self.model,
            read_material(self.docs, self.include, arms, withheld, self.read_artifact),
            self._product,
            read_personas(self.personas) if self.personas else (),
            self.types,
            self.difficulties,
            math.ceil(SPARE * self.count),
        )
        sources = [passage.source for passage in self._writer.material.passages]
        text, numbers = "(to be written) " * 12, range(min(self.count, self.limit or self.count))
        return [
            Item(f"g{n + 1:04d}", f"{n} {text}", AnswerKey(2 * text), cluster=sources[n % len(sources)])
            for n in numbers
        ]

    def unmade(self) -> Sequence[Estimate]:
        return list(self._writer.estimate()) if self._writer else ()

    def parts(self) -> Iterator[Plugin]:
        """A saved set needs no model, and so no key."""
        return super().parts() if self._writer else iter([self])

    def outline(self) -> Outline:
        if not self._writer:
            saved = super().outline()
            note = f"pinned in {self.path}; name a new path for a new set"
            return replace(saved, notes=(*saved.notes, note), warnings=(*saved.warnings, *self._ignored()))
        material = self._writer.material
        notes = [f"{self.count:,} questions will be written from {len(material.passages):,} passages into {self.path}"]
        if material.left_out:
            notes.append(f"not read, as under test: {some(material.left_out)}")
        warnings = [f"The questions will be written from {some(material.tested)}, under test here. {FLATTERS}"]
        return Outline(notes=tuple(notes), warnings=tuple(warnings if material.tested else ()))

    def _ignored(self) -> Iterator[str]:
        """A sweep over these keys would otherwise seem to compare sets, and measure one set several times."""
        saved = read_json(self.path) if self.path.suffix.lower() == ".json" else None
        if isinstance(saved, dict) and isinstance(made := saved.get("generation"), dict):
            asked = self._shape() | {"model": self.model.label}
            for key, was in (made | {"model": saved.get("model")}).items():
                if key in self.model_fields_set and asked.get(key, was) != was:
                    fix = "Name another suite.path for a new set."
                    yield f"suite.{key} is ignored: {self.path.name} was written with {was}, and is pinned. {fix}"

    def _shape(self) -> Json:
        return self.model_dump(mode="json", include={"count", "types", "difficulties", "read_artifact"})

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        return () if self._writer else super().review(items, arms)

    async def make(self, remember: Remember) -> None:
        assert self._writer
        try:
            written = await self._writer.write(remember)
        except Failure as error:
            fix = "Finished calls are stored: run the command again to go on."
            raise Halt(error.cause, f"{error.detail.rstrip('.')}. {UNSAVED} {fix}") from error
        except Halt as halt:
            raise Halt(halt.cause, f"{halt.detail} {UNSAVED}") from halt
        passed, needed = len(written.records), min(self.count, self.at_least or self.count)
        drops = "; ".join(f"{reason}: {number:,}" for reason, number in written.dropped.most_common()) or "none"
        tally = f"{passed:,} of {self._writer.orders:,} drafts passed. Dropped: {drops}."
        if passed < needed:
            accept = f", or accept these at no cost with suite.at_least={passed}" * bool(passed)
            fix = f"Give more docs, another suite.model or fresh=true{accept}."
            raise Halt("too_few_questions", f"{needed:,} are needed, and {tally} {UNSAVED} {fix}")
        document = self._document(written)
        self._save(json.dumps(document, indent=2, ensure_ascii=False) + "\n")
        saved = f"Saved {document['total_questions']:,} model-generated questions (set {document['question_set_hash']})"
        logging.getLogger("dokimi").info("%s %s and their personas in %s", tally, saved, self.path)

    def _document(self, written: Written) -> Json:
        records = written.records[: self.count]
        read = tuple(read_question(record, record["id"], self.path, record["id"]) for record in records)
        return {
            "schema_version": "questions.v2",
            "description": "Model-generated from the documentation. No person has checked these questions.",
            **({"product": self._product.key} if self._product else {}),
            "model": self.model.label,
            "generated_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "question_set_hash": QuestionSet(self.path, read, ()).hash,
            "total_questions": len(records),
            "sources": {"generated": len(records), "manual": 0},
            "generation": self._shape() | {"passed": len(written.records), "dropped": dict(written.dropped)},
            "personas": [persona.model_dump() for persona in written.personas],
            "questions": records,
        }

    def _save(self, text: str) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            file = self.path.open("xb")
            try:
                with file:
                    file.write(text.encode())
            except BaseException:
                self.path.unlink()  # Half a set must not be pinned.
                raise
        except OSError as error:
            fix = "Every call is stored: mend that, and run the command again at no cost."
            raise Halt("output", f"{self.path} cannot be made ({error.strerror}). {fix}") from error
