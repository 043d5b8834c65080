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
from dokimi.core.errors import BadInput, install
from dokimi.core.executor import Executor, Machines
from dokimi.core.plugin import Outline

CONNECT_SECONDS = 5
_START = "Start one with `ray start --head`, or set executor.address to its head's HOST:PORT."
_SETTINGS = {
    # Under `uv run`, Ray would upload the whole working folder, secrets included.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # It would answer the SIGTERM of a cancelled CI job by aborting the process.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    # It would try a dead cluster's address, or a port that is not the head's, for a quarter of an hour.
    "RAY_gcs_server_port_wait_time_s": "1",
    "RAY_gcs_rpc_server_connect_timeout_s": "1",
    "RAY_py_gcs_connect_timeout_s": str(CONNECT_SECONDS),
}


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
            raise BadInput("executor", f"Ray is not installed. {install('ray')}.")
        if not harness.portable:
            raise BadInput("executor", f"the harness {harness.label} needs this machine's disk. Use executor=local.")

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Machines]:
        for name, value in _SETTINGS.items():
            os.environ.setdefault(name, value)
        import ray

        from dokimi.executors.remote.cluster import Cluster

        logging.getLogger("ray").setLevel(logging.ERROR)
        async with AsyncExitStack() as stack:
            if not ray.is_initialized():
                # Outside the main thread, Ray leaves Python's handlers of signals alone.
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
                # This fails at once, and Ray takes the address `local` for an order to start a cluster.
                parts = urlsplit(address if "//" in address else f"//{address}")
                if parts.port is None:
                    raise ValueError("this is not HOST:PORT")
                socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
            # Any other job has its working folder first on the workers' import path, where content would run as code.
            job = ray.job_config.JobConfig(_client_job=True)
            ray.init(address, job_config=job, configure_logging=False, log_to_driver=False)
        except ray.exceptions.AuthenticationError as error:
            fix = "Put the head's token (`ray get-auth-token`) in RAY_AUTH_TOKEN, and use its RAY_AUTH_MODE."
            raise BadInput("executor", f"the Ray cluster's token is missing or wrong. {fix}") from error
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
