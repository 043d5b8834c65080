"""A fresh container for each cell."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from dokimi.core.errors import BadInput, Failure
from dokimi.core.plugin import Outline
from dokimi.core.resources import shared
from dokimi.core.workspace import Environment, Sandbox, Secrets, Workspace

if TYPE_CHECKING:
    from dokimi.sandboxes.containers.engine import Engine

PARALLEL = 4
_ROUTES = {
    "auto": "Docker's bridge, or no network on an engine that has no bridge",
    "host": "this machine's own network, with its loopback servers",
    "none": "no network",
}


class Docker(Sandbox):
    """Runs on the engine that DOCKER_HOST names. An image is built once for each content. No work is mounted."""

    network: Literal["auto", "host", "none"] = Field(
        "auto",
        description="What builds, and containers that ask for a network, get. `auto`: Docker's bridge, or none where "
        "the engine has no bridge. `host`: this machine's own network. A container that asks for none gets none.",
    )

    def outline(self) -> Outline:
        note = f"builds, and containers that ask for a network, get {_ROUTES[self.network]}"
        return Outline(notes=(note,), parallel=PARALLEL)

    async def ready(self, environments: Sequence[Environment]) -> Sequence[str]:
        try:
            engine = await _engine()
        except Failure as failure:
            fix = "Start Docker or set DOCKER_HOST. Trusted tasks can also run in the `local` sandbox."
            raise BadInput("sandbox", f"no Docker engine answers ({failure.detail}). {fix}") from failure
        if self.network == "auto" and not engine.has_bridge and any(one.network == "public" for one in environments):
            return [
                "This Docker engine has no bridge, so builds and containers that ask for a network had none. "
                "To lend them this machine's own, set the sandbox's network: suite.sandbox.network=host."
            ]
        return ()

    @asynccontextmanager
    async def open(self, environment: Environment, secrets: Secrets) -> AsyncIterator[Workspace]:
        from dokimi.sandboxes.containers.group import open_group

        engine = await _engine()
        route = self.network if self.network != "auto" else "bridge" if engine.has_bridge else "none"
        async with open_group(engine, environment, route, secrets) as container:
            yield container


async def _engine() -> Engine:
    from dokimi.sandboxes.containers.engine import connect

    return await shared("docker", connect)
