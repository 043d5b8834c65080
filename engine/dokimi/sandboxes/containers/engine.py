"""The connection to a Docker engine, its images, and what killed runs left on it."""

import asyncio
import io
import os
import re
import socket
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException, NotFound
from docker.utils.build import PatternMatcher
from urllib3.exceptions import HTTPError, ReadTimeoutError

from dokimi.core.errors import Failure
from dokimi.core.files import File
from dokimi.core.hashing import digest
from dokimi.core.workspace import Image
from dokimi.sandboxes.containers.archives import pack

OWNER = "dokimi.owner"
LOG_LINES = 4
_ERRORS = (DockerException, OSError, HTTPError)
"""The SDK reads streams below `requests`, where errors are urllib3's own."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


async def call[T](function: Callable[..., T], *args: Any, **options: Any) -> T:
    """The SDK blocks. Each call gets a thread that cannot starve another, nor keep the process from ending."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*args, **options))
        except _ERRORS as error:
            future.set_exception(Failure("sandbox_error", f"Docker: {getattr(error, 'explanation', None) or error}"))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


def _machine() -> str:
    """Equal for processes that can see each other's ids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}"


def _dead(owner: str) -> bool:
    machine, _, pid = owner.rpartition(" ")
    if machine != _machine() or not pid.isdigit() or os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


class Engine:
    def __init__(self) -> None:
        self.api: Any = docker.from_env(max_pool_size=256, timeout=300).api
        self.labels = {OWNER: f"{_machine()} {os.getpid()}"}
        self.cpus: int = self.api.info()["NCPU"]
        self.has_bridge = any(network["Name"] in ("bridge", "podman") for network in self.api.networks())
        self.host_ports = asyncio.Lock()
        """Held while services listen on the host's network, where two cells would reach each other's."""
        self._images: dict[str, asyncio.Future[dict[str, Any]]] = {}
        for container in self.api.containers(all=True, filters={"label": OWNER}):
            if _dead(container["Labels"][OWNER]):
                with suppress(DockerException):
                    self.remove(container["Id"])

    def remove(self, container: str) -> None:
        with suppress(NotFound):
            self.api.remove_container(container, force=True, v=True)

    async def image(self, image: Image, network: str) -> dict[str, Any]:
        """The image's description, after one pull or build. A failure is remembered for the rest of the run."""
        name = image.name or f"dokimi-env:{digest(image.fingerprint())[:32]}"
        if name not in self._images:
            self._images[name] = asyncio.ensure_future(call(self._obtain, name, image, network))
            self._images[name].add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._images[name])

    def _obtain(self, name: str, image: Image, network: str) -> dict[str, Any]:
        with suppress(NotFound):
            return dict(self.api.inspect_image(name))
        try:
            events = self.api.pull(name, stream=True, decode=True) if image.name else self._build(name, image, network)
            with closing(events):  # The engine builds on for as long as anyone listens.
                self._follow(events, image.timeout)
        except (TimeoutError, ReadTimeoutError) as error:
            detail = f"The image was not ready after {image.timeout:g} s. Raise the task's build_timeout_sec."
            raise Failure("broken_image", detail, retry=False) from error
        except _ERRORS as error:
            if image.name:
                what = f"{name} could not be pulled. Load it into the engine, or name another with suite.image"
            elif network == "none":
                what = "The image could not be built with no network. If it needs one, set suite.sandbox.network=host"
            else:
                what = "The image could not be built"
            detail = f"{what}. Docker: {getattr(error, 'explanation', None) or error}"
            raise Failure("broken_image", detail, retry=False) from error
        return dict(self.api.inspect_image(name))

    def _build(self, name: str, image: Image, network: str) -> Any:
        return self.api.build(
            fileobj=io.BytesIO(pack(_unignored(image))),
            custom_context=True,
            dockerfile=image.dockerfile,
            buildargs=dict(image.args),
            target=image.target,
            tag=name,
            network_mode=None if network == "bridge" else network,
            use_config_proxy=False,
            forcerm=True,
            rm=True,
            decode=True,
            timeout=image.timeout,
        )

    def _follow(self, events: Any, timeout: float) -> None:
        deadline, log = time.monotonic() + timeout, deque[str](maxlen=LOG_LINES)
        for event in events:
            lines = _COLOUR.sub("", event.get("stream", "")).splitlines()
            log.extend(line[:200] for line in lines if line.strip() and not line.startswith((" --->", "Removing ")))
            if "error" in event:
                raise DockerException("\n".join((event["error"], *log)))
            if time.monotonic() > deadline:
                raise TimeoutError


def _unignored(image: Image) -> list[File]:
    """The engine leaves .dockerignore to its clients."""
    rules = next((file.data for file in image.context if file.path == ".dockerignore"), b"")
    lines = (line.strip() for line in rules.decode("utf-8-sig", "replace").splitlines())
    matcher: Any = PatternMatcher([line for line in lines if line and not line.startswith("#")])
    return [file for file in image.context if file.path == image.dockerfile or not matcher.matches(file.path)]


@asynccontextmanager
async def connect() -> AsyncIterator[Engine]:
    engine = await call(Engine)
    try:
        yield engine
    finally:
        engine.api.close()
