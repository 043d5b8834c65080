"""Where an agent works: what an item asks of that place, what can be done there, and the sandbox that provides it."""

import asyncio
import os
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Protocol

import orjson

from dokimi.core.errors import Failure
from dokimi.core.executor import machines
from dokimi.core.files import MIB, File, digest_files
from dokimi.core.plugin import Plugin

MAX_OUTPUT = MIB
MAX_COLLECTED = 16 * MIB
SCRATCH = "/dokimi"
"""A folder in every workspace for a harness's own programs, home and logs. It is not part of the agent's work."""
SKILL = "/skill"
"""Where a skill lies for an agent that has no place of its own for skills."""

Network = Literal["none", "public"]


@dataclass(frozen=True, kw_only=True)
class Image:
    """A prebuilt image's name, or else a build context."""

    name: str | None = None
    context: tuple[File, ...] = ()
    dockerfile: str = "Dockerfile"
    args: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    timeout: float = 600

    def fingerprint(self) -> Any:
        return [self.name, digest_files(self.context), self.dockerfile, dict(self.args), self.target]


@dataclass(frozen=True, kw_only=True)
class Health:
    """A shell command that succeeds once something is ready."""

    command: str
    timeout: float = 30
    """For one try."""
    patience: float = 30
    """For all tries."""


@dataclass(frozen=True, kw_only=True)
class Service:
    """A program beside the workspace, which is reached under its name."""

    name: str
    image: Image
    command: tuple[str, ...] | None = None
    entrypoint: tuple[str, ...] | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    workdir: str | None = None
    user: str | None = None
    health: Health | None = None
    cpus: float | None = None
    memory_mb: int | None = None


@dataclass(frozen=True, kw_only=True)
class Environment:
    image: Image
    workdir: str | None = None
    """Default: the image's own, or /app."""
    cpus: float | None = None
    memory_mb: int | None = None
    network: Network = "none"
    env: Mapping[str, str] = field(default_factory=dict)
    folders: tuple[str, ...] = ()
    """Folders that exist from the start, and that any user may write to."""
    services: tuple[Service, ...] = ()
    """In the order in which they start."""
    mounts: Mapping[str, str] = field(default_factory=dict)
    """A harness's own programs, too large to copy: this machine's paths, by their read-only place in a container."""

    def fingerprint(self) -> Any:
        services = [vars(service) | {"image": service.image.fingerprint()} for service in self.services]
        return vars(self) | {"image": self.image.fingerprint(), "services": services}


@dataclass(frozen=True, slots=True)
class Output:
    status: int | None
    """None when the command ran out of time and was ended."""
    stdout: bytes
    stderr: bytes
    cut: bool = False
    """Whether the middle of a stream was dropped to keep within the limit."""

    @property
    def text(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")

    @property
    def tail(self) -> str:
        """The end of the text, for an error's message."""
        return self.text[-500:]


class Secrets:
    """The host variables that entered a workspace, so that their values stay out of all that leaves it."""

    def __init__(self) -> None:
        self._names: dict[bytes, str] = {}

    def read(self, names: Iterable[str]) -> dict[str, str]:
        """Those of the variables that are set."""
        values = {name: os.environ[name] for name in names if name in os.environ}
        for name, value in values.items():
            self.add(name, value)
        return values

    def add(self, name: str, value: str) -> None:
        # A switch such as 1 or true hides nothing, and replacing it would garble every log.
        if len(value) > 3 and value.lower() not in ("true", "false"):
            self._names |= dict.fromkeys((os.fsencode(value), orjson.dumps(value)[1:-1]), name)

    @property
    def longest(self) -> int:
        return max(map(len, self._names), default=0)

    def scrub(self, data: bytes) -> bytes:
        for value in sorted(self._names, key=len, reverse=True):
            data = data.replace(value, f"[redacted {self._names[value]}]".encode())
        return data

    def scrub_text(self, text: str) -> str:
        return self.scrub(text.encode(errors="replace")).decode()


class TooLarge(Failure):
    """More was asked of a workspace than the limit allows."""

    def __init__(self, path: str, limit: int) -> None:
        super().__init__("too_large", f"{path} holds more than {limit:,} bytes.", retry=False)


class Workspace(Protocol):
    """Paths are absolute as in a container, or relative to `workdir`. A broken sandbox raises `Failure`."""

    workdir: str
    online: bool
    """Whether commands have any network beyond their own loopback."""
    secrets: Secrets
    """Pass a host variable as `env=workspace.secrets.read(names)`: `run` and `get` then scrub its value."""

    def locate(self, text: str) -> str:
        """`text`, with its paths as a program in the workspace must spell them. `run` does this for its command."""

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        limit: int = MAX_OUTPUT,
    ) -> Output:
        """Run a shell command in `workdir`. Of each stream, the first and last `limit / 2` bytes are kept."""

    async def put(self, folder: str, files: Sequence[File], user: str | None = None) -> None:
        """Write files below `folder`, for `user` (by default the image's) to own. A closing slash makes a folder."""

    async def get(self, path: str, limit: int = MAX_COLLECTED, raw: bool = False) -> tuple[File, ...]:
        """The regular files at or below `path`, named from its last part on; none if it is absent.

        Raises `TooLarge`. What is read `raw` is not scrubbed, and must not be stored.
        """

    async def remove(self, paths: Sequence[str]) -> None:
        """Delete files and folders, where they exist."""

    async def spare(self) -> None:
        """Count the processes that run now as the environment's own, which `settle` leaves alone."""

    async def settle(self, empty: Sequence[str] = ()) -> None:
        """End all processes that commands left behind, then make the `empty` folders anew for any user."""

    async def snapshot(self, ignore: Sequence[str] = ()) -> bytes | None:
        """All that changed since the start, outside `ignore`. None if it is too much, secret or not all in files."""

    async def restore(self, snapshot: bytes) -> None:
        """Repeat in a fresh workspace the changes of another."""


def located(file: File, workspace: Workspace) -> File:
    """A script names the container's folders, which a workspace that is no container has elsewhere."""
    if not file.path.endswith((".sh", ".py", ".js", ".mjs")):
        return file
    text = workspace.locate(file.data.decode(errors="surrogateescape"))
    return replace(file, data=text.encode(errors="surrogateescape"))


async def wait_until(health: Health, workspace: Workspace, name: str) -> None:
    deadline = time.monotonic() + health.patience
    while (done := await workspace.run(health.command, timeout=health.timeout)).status != 0:
        if time.monotonic() > deadline:
            raise Failure("unhealthy", f"The health check of {name} never passed. {done.tail}".strip())
        await asyncio.sleep(0.25)


class Sandbox(Plugin):
    """A kind of place in which to run commands."""

    group = "sandbox"

    async def ready_everywhere(self, environments: Sequence[Environment]) -> list[str]:
        """`ready`, on each machine that will run cells."""
        found = await machines().each(partial(self.ready, environments))
        return list(dict.fromkeys(warning for warnings in found for warning in warnings))

    async def ready(self, environments: Sequence[Environment]) -> Sequence[str]:
        """Warnings about these environments, before a run. Raises `BadInput` if the sandbox cannot be used."""
        return ()

    def refusal(self, environment: Environment) -> str | None:
        """What this environment needs that this sandbox never has."""
        return None

    @abstractmethod
    def open(self, environment: Environment, secrets: Secrets) -> AbstractAsyncContextManager[Workspace]:
        """A fresh workspace, of which nothing is left afterwards."""


@dataclass(frozen=True, slots=True)
class Job:
    """One turn of work for a harness."""

    workspace: Workspace
    timeout: float | None = None
    """Seconds. A harness that runs out of them returns what it has, with the outcome `timeout`."""
    user: str | None = None
