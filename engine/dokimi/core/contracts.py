"""The five roles of the loop: suite -> item, arm -> context, harness -> attempt, judge -> grade, model -> reply."""

import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from dokimi.core import registry
from dokimi.core.cell import Asker, Cell
from dokimi.core.chat import Json, Reply, Request, Usage
from dokimi.core.context import Context, Product
from dokimi.core.item import Item
from dokimi.core.node import like
from dokimi.core.plugin import Plugin
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.result import Design, Result, Table


class Model(Plugin):
    """A way to reach one model. Retries, limits and budgets sit above it, in the engine."""

    group = "model"

    @abstractmethod
    async def send(self, request: Request) -> Reply:
        """One try. Raises `Transient` where another could succeed, else `Failure` or `Halt`."""

    @property
    def identity(self) -> str:
        """Equal for two routes to one model, so that self-judging is noticed."""
        return self.label.rpartition("/")[2].lower()

    @property
    def provider(self) -> str:
        """Models with one provider share one limit on calls in flight."""
        return self.label

    @property
    def capacity(self) -> int | None:
        """The most calls at once, where that is known beforehand."""
        return None

    @property
    def output_limit(self) -> int | None:
        """The most tokens in a reply, which a dollar budget reserves before each call."""
        return None

    def cost(self, usage: Usage) -> float | None:
        """Dollars, or None where the price is unknown."""
        return None

    def cached_prefix(self, request: Request) -> str | None:
        """The text that the provider will cache, so that one request can write it before the others read it."""
        return None

    def check(self, use: Literal["judge", "tools"]) -> None:
        """Raise `BadInput` if this model is known to be unfit for that use."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """One expected call, for the plan's price."""

    model: Model
    input: int
    output: int


class Arm(Plugin):
    """The one thing that differs. Implement `setup`, `apply` or both."""

    group = "arm"
    default_harness: ClassVar[str | None] = None
    """The harness that this arm needs where the suite's default cannot run tools."""
    adds_artifact: ClassVar[bool] = True
    """False for an arm that only changes how items are attempted, so that a placebo has nothing in it to match."""

    def setup(self, context: Context) -> Context:
        """What is the same for every item. It runs in the plan, so it reads files but starts nothing."""
        return context

    async def apply(self, item: Item, context: Context) -> Context:
        """What depends on the item, such as retrieval. Raises `Failure` if the arm cannot be delivered."""
        return context

    def bind(self, name: str, arms: Mapping[str, Arm]) -> Arm:
        """This arm, once it knows the experiment's other arms."""
        return self

    def control_for(self) -> Sequence[str]:
        """The arms that are also compared against this one."""
        return ()

    def factors(self) -> Sequence[Arm]:
        """The changes that this arm makes. Where two arms' factors add up to a third's, they get an interaction."""
        return (self,)

    @classmethod
    def expand(cls, text: str) -> Json:
        """A `+` combines arms where a kind follows it, and never inside an MCP server's command."""
        text = like(text, text.removeprefix("plugin:"))
        known = "|".join(kind.replace("_", "[-_]") for kind in registry.kinds(cls.group))
        parts = [text] if text.startswith("mcp:") else re.split(rf"\+(?=\s*(?:{known})\s*(?:[:+]|$))", text)
        if len(parts) > 1:
            return {"kind": "combined", "arms": [like(text, part.strip()) for part in parts]}
        return super().expand(text)


class Harness(Plugin):
    """How an item is attempted."""

    group = "harness"
    uses_model: ClassVar[bool] = True
    """False where the experiment's `model` plays no part."""
    free: ClassVar[bool] = False
    """True where an attempt costs nothing and can be repeated at will, so that no check need protect it."""
    needs_key: ClassVar[bool] = False
    """True where an attempt calls the model by itself, and so reads its key on the machine where it runs."""
    portable: ClassVar[bool] = True
    """False where an attempt reads more of this machine's disk than the paths among this harness's fields."""

    def prepare(self, context: Context) -> Context:
        """Take in an arm's setup, in the plan. Raises `BadInput` for what this harness cannot deliver."""
        return context

    def check(self, items: Sequence[Item]) -> None:
        """Raise `BadInput` for items that this harness cannot attempt."""

    def depends_on(self, item: Item) -> Any:
        """JSON for what this harness takes from an item beyond its prompt, files and `given`."""
        return None

    def estimate(self, item: Item, context: Context) -> Iterable[Estimate]:
        return ()

    @abstractmethod
    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        """The subject's failure is an `Attempt` with that outcome; the instrument's raises `Failure`."""


class Judge(Plugin):
    """How an attempt is graded."""

    group = "judge"
    together: ClassVar[bool] = False
    """Whether `grade_together` gets the attempts of all arms at one item and trial."""
    relative: ClassVar[bool] = False
    """Whether a score holds only against the control, so that no other two arms can be compared."""
    text_only: ClassVar[bool] = False
    """Whether a grade depends on nothing of an attempt but its text, so that an audit can alter that."""

    @property
    def may_judge_itself(self) -> bool:
        """Whether the manifest allows the answering model to be this judge's model."""
        return False

    def check(self, items: Sequence[Item]) -> None:
        """Raise `BadInput` for items that this judge cannot grade."""

    def estimate(self, item: Item) -> Iterable[Estimate]:
        """The calls for one attempt."""
        return ()

    def can_grade_stored(self, attempt: Attempt) -> bool:
        """False if grading needs what ended with the attempt's cell. One that never got a grade is then made again."""
        return True

    @abstractmethod
    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        """Raises `Failure` where no grade can be had."""

    async def grade_together(self, attempts: Sequence[Attempt], cell: Cell) -> Sequence[Grade]:
        """One grade for each attempt. The first attempt is that of the arm which the others are compared against."""
        return [await self.grade(attempt, cell) for attempt in attempts]

    def annotate(self, result: Result, records: Sequence[Record]) -> Iterable[Table | str]:
        """Tables and warnings for every report, once all grading is done."""
        return ()


@dataclass(frozen=True)
class Screening:
    """What a suite found out about its items before the run."""

    excluded: Mapping[str, str] = field(default_factory=dict)
    """The reason for each item that is left out. Such items are not missing."""
    warnings: tuple[str, ...] = ()


Probe = Callable[[Sequence[Item], Harness], Awaitable[Sequence[Record]]]
"""Runs items once with a harness, no arm and the experiment's judge, through the loop and the store."""

Remember = Callable[[object, Callable[[Asker], Awaitable[Any]]], Awaitable[Any]]
"""Makes a paid step once, under the budget, and stores its JSON by all that determines it."""


class Suite(Plugin):
    """Where items come from, and how their results are summed up."""

    group = "suite"
    design: ClassVar[Design] = "paired"
    default_harness: ClassVar[str] = "chat"
    only_judge: ClassVar[bool] = False
    """Whether no judge but the default one can grade these items."""

    @abstractmethod
    def items(self) -> Sequence[Item]:
        """Read and check the content. Raises `BadInput`. Called once per plan."""

    def items_for(self, arms: Sequence[Arm], withheld: Sequence[Path]) -> Sequence[Item]:
        """The items, for a suite whose content depends on the experiment's arms or on what it withholds."""
        return self.items()

    def unmade(self) -> Sequence[Estimate]:
        """The calls that `make` needs, where the plan's items are only stand-ins for content that is not there yet."""
        return ()

    async def make(self, remember: Remember) -> None:
        """Make and save that content, or raise `Halt`. The experiment is then planned again."""

    @abstractmethod
    def default_judge(self, items: Sequence[Item]) -> str:
        """The kind of judge to use where the manifest names none."""

    def for_product(self, product: Product | None) -> Suite:
        """This suite, once it knows the experiment's product."""
        return self

    def default_arms(self) -> Mapping[str, Arm]:
        """Arms that the suite brings itself. The manifest's arms are laid over them."""
        return {"baseline": Arm.build("baseline")}

    def design_for(self, arms: int) -> Design:
        """The design of a run with so many arms."""
        return self.design

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        """Raise `BadInput` where these arms cannot be measured with these items."""

    def withheld(self) -> Iterable[Path]:
        """The paths that hold the answer key."""
        return (value for _, value in self if isinstance(value, Path))

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        """Warnings about these items under these arms, before anything is spent."""
        return ()

    async def screen(self, items: Sequence[Item], arms: Mapping[str, Context], probe: Probe) -> Screening:
        return Screening()

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        """The track's own figures, which every report shows."""
        return ()
