"""A Ray cluster that is already running."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from dokimi.core.contracts import Harness
from dokimi.core.errors import BadInput
from dokimi.core.executor import Executor, Machines
from dokimi.core.plugin import Outline

CONNECT_SECONDS = 5
_START = "Start one with `ray start --head`, or set executor.address."


class Ray(Executor):
    """Runs cells on a Ray cluster, with one worker on each node. It never starts a cluster."""

    argument = "address"

    address: str = Field(
        "auto",
        pattern=r"^(auto|\S+:\d{1,5})$",
        description="The head's HOST:PORT, or `auto` for RAY_ADDRESS or else the cluster that this machine is in.",
    )
    resource: str = Field("CPU", description="Use only the nodes that have this Ray resource.")

    def outline(self) -> Outline:
        return Outline(notes=(f"Cells run on the Ray cluster at {self.address}.",))

    def check(self, harness: Harness) -> None:
        if find_spec("ray") is None:
            raise BadInput("executor", "Ray is not installed. Install Dokimi with its extra: dokimi-engine[ray].")
        if not harness.portable:
            raise BadInput("executor", f"the harness {harness.label} needs this machine's disk. Use executor=local.")

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Machines]:
        # Under `uv run`, Ray would upload the whole working folder, secrets included.
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        import ray

        from dokimi.executors.remote.cluster import Cluster

        async with AsyncExitStack() as stack:
            if not ray.is_initialized():
                # Outside the main thread, Ray leaves the handlers of signals alone.
                await asyncio.to_thread(self._connect, ray)
                stack.callback(ray.shutdown)
            nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get(self.resource)]
            if not nodes:
                raise BadInput(
                    "executor.resource", f'no node has "{self.resource}". `ray status` lists what they have.'
                )
            cluster = Cluster([(node["NodeManagerAddress"], partial(_Actor, node["NodeID"])) for node in nodes])
            stack.push_async_callback(cluster.close)
            await cluster.start()
            yield cluster

    def _connect(self, ray: Any) -> None:
        address = os.environ.get("RAY_ADDRESS") or "auto" if self.address == "auto" else self.address
        try:
            if address != "auto":
                # Ray itself would try for minutes, and takes the address `local` for an order to start a cluster.
                parts = urlsplit(address if "//" in address else f"//{address}")
                if parts.port is None:
                    raise ValueError("this is not HOST:PORT")
                socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
            ray.init(address, configure_logging=False, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError) as error:
            problem = f"no Ray cluster can be used at {address} ({' '.join(str(error).split())[:300]})"
            raise BadInput("executor.address", f"{problem}. {_START}") from error


class _Actor:
    """A worker on one node. It reserves no CPU, since the work is done by containers and providers."""

    def __init__(self, node: str) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from dokimi.executors.remote.worker import Worker

        there = NodeAffinitySchedulingStrategy(node, soft=False)
        self._actor = ray.remote(Worker).options(num_cpus=0, max_concurrency=2, scheduling_strategy=there).remote()

    def end(self) -> None:
        import ray

        ray.kill(self._actor)

    async def post(self, messages: list[Any]) -> None:
        await self._actor.post.remote(messages)

    async def fetch(self) -> list[Any]:
        return list(await self._actor.fetch.remote())
