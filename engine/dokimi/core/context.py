"""The whole specification of a cell, which arms transform."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field

from dokimi.core.chat import Json, Tool
from dokimi.core.files import File
from dokimi.core.node import Node

if TYPE_CHECKING:
    from dokimi.core.contracts import Harness, Model


class Product(Node):
    """The library or tool that an experiment is about."""

    key: str = Field(description="Its short name, which also picks the set KEY_golden.json.")
    name: str | None = Field(None, description="What a model is told that it is called. Default: the key.")
    description: str = Field("", description="What it does, for a model that writes questions about it.")
    repo: str | None = Field(None, description="Its repository. It is only recorded.")
    context7_id: str | None = Field(None, description="Its id at Context7, such as /owner/repo. None is guessed.")
    doc_sources: tuple[str, ...] = Field((), description="If these leave out context7, an arm must name its source.")
    tag_aliases: tuple[str, ...] = Field((), description="Other names under which content counts for its coverage.")


@dataclass(frozen=True, slots=True)
class Skill:
    """A skill's bundle, without its evals/."""

    name: str
    description: str
    body: str
    files: tuple[File, ...]
    """SKILL.md as it is on disk, and every other file."""
    injected: tuple[str, ...] = ("SKILL.md",)
    """The files that go into the prompt where a harness cannot install a skill."""
    on_demand: bool = False
    """The model decides whether to load it, so it is installed or offered through a tool, and never injected."""


@dataclass(frozen=True, slots=True)
class Context:
    model: Model
    harness: Harness
    product: Product | None = None
    withheld: tuple[Path, ...] = ()
    """Paths that no arm may deliver, because they hold the answer key or results."""
    prompt: str = ""
    """The item's prompt. Empty during `Arm.setup`."""
    system: tuple[str, ...] = ()
    passages: tuple[str, ...] = ()
    """Text that was retrieved for this item, shown before its prompt."""
    retrieved_tokens: int = 0
    """About how much `Arm.apply` will add, for the plan's price."""
    corpus: tuple[str, ...] = ()
    """The texts that passages will come from, where the plan knows them. Only a suite's review reads them."""
    tools: tuple[Tool, ...] = ()
    files: tuple[File, ...] = ()
    """Files for the workspace, the item's own included."""
    skills: tuple[Skill, ...] = ()
    """Skills for the harness to deliver in its own way: installed, mounted or injected."""
    schema: Json | None = None
    """The JSON Schema of a structured answer."""
    post: tuple[Callable[[str], str], ...] = ()
    """Applied to the answer's text, in order."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Added to the attempt's metrics."""
    notes: tuple[str, ...] = ()
    """What this arm delivers, for the plan and the receipt."""
    warnings: tuple[str, ...] = ()

    def with_system(self, text: str) -> Self:
        return replace(self, system=(*self.system, text))

    def with_passages(self, *passages: str) -> Self:
        return replace(self, passages=(*self.passages, *passages))

    def with_tools(self, *tools: Tool) -> Self:
        return replace(self, tools=(*self.tools, *tools))

    def with_skills(self, *skills: Skill) -> Self:
        return replace(self, skills=(*self.skills, *skills))

    def with_metrics(self, **metrics: float) -> Self:
        return replace(self, metrics={**self.metrics, **metrics})

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def with_warnings(self, *warnings: str) -> Self:
        return replace(self, warnings=(*self.warnings, *warnings))
