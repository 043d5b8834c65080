"""A workspace's container and its services, from their start to their removal.

They share one network namespace, so a service is reached under its name even where there is no network.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from docker.types import Mount

from dokimi.core.steps import to_the_end
from dokimi.core.workspace import SCRATCH, Environment, Secrets, Service, wait_until
from dokimi.sandboxes.containers.container import Container
from dokimi.sandboxes.containers.engine import Engine, call

MAX_PROCESSES = 4096
DEFAULT_WORKDIR = "/app"


@asynccontextmanager
async def open_group(
    engine: Engine, environment: Environment, route: str, secrets: Secrets
) -> AsyncIterator[Container]:
    """`route` is the Docker network of builds, and of an environment that asks for one."""
    image = await engine.image(environment.image, route)
    config = image["Config"] or {}
    network = route if environment.network == "public" else "none"
    workdir = environment.workdir or config.get("WorkingDir") or DEFAULT_WORKDIR
    host = {
        "network_mode": network,
        **_limits(engine, environment),
        "mounts": [Mount(place, path, "bind", read_only=True) for place, path in environment.mounts.items()],
        "extra_hosts": {name: "127.0.0.1" for service in environment.services for name in (service.name, "main")},
    }
    options = {"command": ["sleep", "infinity"], "working_dir": workdir, "environment": dict(environment.env)}
    async with AsyncExitStack() as stack:
        if network == "host" and environment.services:
            await stack.enter_async_context(engine.host_ports)
        name = await _start(engine, stack, image["Id"], host, options)
        folders = (SCRATCH, *environment.folders)
        main = Container(engine, name, config | {"WorkingDir": workdir}, network != "none", secrets, folders)
        for service in environment.services:
            await _start_service(engine, stack, service, name, route, secrets)
        if config.get("Entrypoint"):
            await main.spare()
        yield main


def _limits(engine: Engine, asked: Environment | Service) -> dict[str, Any]:
    cpus, memory = asked.cpus and int(min(asked.cpus, engine.cpus) * 1e9), asked.memory_mb and asked.memory_mb << 20
    return {"nano_cpus": cpus, "mem_limit": memory, "memswap_limit": memory}


async def _start_service(
    engine: Engine, stack: AsyncExitStack, service: Service, main: str, route: str, secrets: Secrets
) -> None:
    image = await engine.image(service.image, route)
    options = {
        "command": service.command and list(service.command),
        "entrypoint": service.entrypoint and list(service.entrypoint),
        "environment": dict(service.env),
        "working_dir": service.workdir,
        "user": service.user,
    }
    host = {"network_mode": f"container:{main}", **_limits(engine, service)}
    name = await _start(engine, stack, image["Id"], host, options)
    if service.health:
        config = (image["Config"] or {}) | ({"WorkingDir": service.workdir} if service.workdir else {})
        await wait_until(service.health, Container(engine, name, config, False, secrets), service.name)


async def _start(
    engine: Engine, stack: AsyncExitStack, image: str, host: dict[str, Any], options: dict[str, Any]
) -> str:
    name = f"dokimi-{uuid.uuid4().hex[:16]}"
    config = engine.api.create_host_config(pids_limit=MAX_PROCESSES, log_config={"type": "none"}, **host)
    own = {"name": name, "labels": engine.labels, "host_config": config, "use_config_proxy": False}
    creating = asyncio.ensure_future(call(engine.api.create_container, image, **own, **options))

    async def remove() -> None:
        # An interruption cannot take back a request, so the container is first allowed to appear.
        await asyncio.gather(creating, return_exceptions=True)
        await call(engine.remove, name)

    stack.push_async_callback(to_the_end, remove)
    await asyncio.shield(creating)
    await call(engine.api.start, name)
    return name
