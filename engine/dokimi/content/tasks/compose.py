"""The part of a Compose file that describes plain services. The agent works in `main`."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

from dokimi.content.documents import read_yaml
from dokimi.content.tasks.contexts import read_context
from dokimi.content.tasks.reading import Table, checked
from dokimi.content.tasks.tables import Size, Variables
from dokimi.core.errors import BadInput, unknown
from dokimi.core.workspace import Environment, Health, Image, Service

COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml")
MAIN = "main"
# Ports are never published.
_WITHOUT_EFFECT = frozenset(
    {"ports", "expose", "restart", "container_name", "labels", "logging", "tty", "stdin_open", "init"}
    | {"pull_policy", "stop_grace_period", "stop_signal", "platform"}
)
_IDLE = re.compile(r"((\S*sh) -c )?(sleep \S+|tail -f /dev/null)|(\S*sh)?")
_HARBORS = {"${TEST_DIR}": "/tests"}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def _pairs(value: Any) -> Any:
    """A variable with no value stands for the host's."""
    if isinstance(value, list):
        value = {name: text if equals else None for name, equals, text in (str(one).partition("=") for one in value)}
    return (
        {key: f"${{{key}}}" if one is None else one for key, one in value.items()} if isinstance(value, dict) else value
    )


def _seconds(value: Any) -> Any:
    parts = re.findall(r"([\d.]+)(ms|s|m|h)", str(value))
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else value


def _default(value: Any) -> Any:
    """Older Harbor tasks leave these values to variables that Harbor fills from task.toml."""
    found = re.fullmatch(r"\$\{\w+(?::?-([^}]*))?\}", str(value))
    return found[1] if found else value


_Pairs = Annotated[Variables, BeforeValidator(_pairs)]
_Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)
]
_Names = Annotated[list[str], BeforeValidator(lambda value: list(value) if isinstance(value, dict) else value)]
_Duration = Annotated[float, BeforeValidator(_seconds)]


class _Build(Table):
    context: str = "."
    dockerfile: str = "Dockerfile"
    args: _Pairs = {}
    target: str | None = None


class _Health(Table):
    test: str | list[str] = ["NONE"]
    interval: _Duration = 30
    timeout: _Duration = 30
    start_period: _Duration = 0
    retries: int = 3

    def health(self) -> Health | None:
        kind, *words = ["CMD-SHELL", self.test] if isinstance(self.test, str) else self.test or ["NONE"]
        command = (shlex.join(words) if kind == "CMD" else " ".join(words)).replace("$$", "$")
        patience = self.start_period + self.interval * self.retries
        return Health(command=command, timeout=self.timeout, patience=patience) if words else None


class _Resources(Table):
    cpus: Annotated[PositiveFloat | None, BeforeValidator(_default)] = None
    memory: Annotated[Size | None, BeforeValidator(_default)] = None
    devices: list[Any] = []


class _Deploy(Table):
    replicas: int = 1
    resources: dict[str, _Resources] = {}


class _Service(Table):
    image: str | None = None
    build: Annotated[_Build, BeforeValidator(lambda one: {"context": one} if isinstance(one, str) else one)] | None = (
        None
    )
    command: _Words | None = None
    entrypoint: _Words | None = None
    environment: _Pairs = {}
    working_dir: str | None = None
    user: str | None = None
    healthcheck: _Health | None = None
    depends_on: _Names = []
    networks: _Names = []
    network_mode: Annotated[str | None, BeforeValidator(_default)] = None
    volumes: list[Any] = []
    deploy: _Deploy = Field(default_factory=_Deploy)

    @property
    def limits(self) -> _Resources:
        return self.deploy.resources.get("limits") or _Resources()

    def unsupported(self, main: bool) -> list[str]:
        keys = [key for key in self.model_extra or () if key not in _WITHOUT_EFFECT and not key.startswith("x-")]
        # Older Harbor tasks spell out the mounts of their logs.
        keys += ["volumes"] * any(not str(volume).startswith("${HOST_") for volume in self.volumes)
        keys += ["devices"] * any(one.devices for one in self.deploy.resources.values())
        keys += ["replicas"] * (self.deploy.replicas != 1)
        if main:  # It only waits for the agent's commands, as its image and the task's tables say.
            keys += [key for key in ("entrypoint", "user", "healthcheck") if getattr(self, key)]
            keys += ["command"] * (not _IDLE.fullmatch(" ".join(self.command or ())))
        return keys + ["network_mode"] * (self.network_mode not in (None, "none", "bridge"))


class _Compose(Table):
    services: dict[str, _Service] = Field(min_length=1)
    networks: dict[str, dict[str, Any] | None] = {}


def read_compose(file: Path, base: Environment, hidden: Collection[Path], unsupported: list[str]) -> Environment:
    """`base` with the file's services. What cannot be run is added to `unsupported`."""
    compose = checked(_Compose, read_yaml(file), file)
    services = {MAIN: _Service(), **compose.services}
    for name, one in services.items():
        unsupported += [f"`{key}` in the service {name}" for key in one.unsupported(name == MAIN)]
    try:
        order = list(TopologicalSorter({name: one.depends_on for name, one in services.items()}).static_order())
    except CycleError as error:
        raise BadInput(file, f"{' and '.join(error.args[1][:-1])} depend on each other. Break the circle.") from error
    if strays := [name for name in order if name not in services]:
        raise BadInput(file, "depends_on", unknown("service", strays[0], services))

    def image(name: str) -> Image:
        one = services[name]
        if name == MAIN and (base.image.name or not (one.build or (one.image and "${" not in one.image))):
            return base.image
        if one.build is None and one.image is None:
            raise BadInput(file, f"services.{name}", "this service has no image. Give it `image` or `build`.")
        if one.build is None:
            return Image(name=one.image, timeout=base.image.timeout)
        folder = file.parent if "${" in one.build.context else (file.parent / one.build.context).resolve()
        context = read_context(folder, file.parent.parent, hidden)
        dockerfile, args, target = one.build.dockerfile.removeprefix("./"), one.build.args, one.build.target
        return Image(context=context, dockerfile=dockerfile, args=args, target=target, timeout=base.image.timeout)

    def service(name: str) -> Service:
        one = services[name]
        command, entrypoint = (
            words and tuple(w.replace("$$", "$") for w in words) for words in (one.command, one.entrypoint)
        )
        return Service(
            name=name,
            image=image(name),
            command=command,
            entrypoint=entrypoint,
            env=one.environment,
            workdir=one.working_dir,
            user=one.user,
            health=one.healthcheck.health() if one.healthcheck else None,
            cpus=one.limits.cpus,
            memory_mb=one.limits.memory,
        )

    main = services[MAIN]
    closed = all((compose.networks.get(name) or {}).get("internal") for name in main.networks or ["default"])
    return replace(
        base,
        image=image(MAIN),
        workdir=base.workdir or main.working_dir,
        cpus=base.cpus or main.limits.cpus,
        memory_mb=base.memory_mb or main.limits.memory,
        env={name: _HARBORS.get(text, text) for name, text in main.environment.items()} | dict(base.env),
        network="none" if closed or main.network_mode == "none" else base.network,
        services=tuple(service(name) for name in order if name != MAIN),
    )
