"""What the engine lends to a harness or a judge while it works on one cell."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Protocol

from dokimi.core.chat import Reply, Request, Usage
from dokimi.core.item import Item

if TYPE_CHECKING:
    from dokimi.core.contracts import Model


class Asker(Protocol):
    async def ask(self, model: Model, request: Request) -> Reply:
        """Call a model, within the budget and the provider's limit, with retries. Raises `Failure` or `Halt`."""


class Cell(Asker, Protocol):
    """It does not know its arm, so a judge is blind by construction."""

    item: Item
    trial: int
    stack: AsyncExitStack
    """Closed after grading, whatever happens: a sandbox entered here is still there for the judge."""
    held: dict[str, Any]
    """What the harness leaves for the judge. Empty when the attempt came from the store."""

    def charge(self, usage: Usage) -> None:
        """Account for calls that did not go through `ask`, such as an agent CLI's."""

    def check(self) -> None:
        """Raise `Halt` if no more may be spent, before and during work that is charged afterwards."""

    async def once(self, identity: object, make: Callable[[Cell], Awaitable[Any]]) -> Any:
        """One paid step of a grade, as JSON. It is stored at once, so it outlives a later step's failure.

        `identity` is JSON for all that determines it beyond the item and the attempts. `make` asks its own cell.
        """

    def keep(self, data: bytes) -> str:
        """Store evidence, and return the digest to put in `Attempt.files` or `Grade.files`."""

    def recall(self, key: str) -> bytes:
        """The evidence with this digest."""
