"""The tables that Harbor's task.toml and BenchFlow's frontmatter share."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, PositiveFloat, model_validator

from dokimi.content.tasks.reading import Table
from dokimi.core.workspace import Health

_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024}


def _megabytes(value: object) -> object:
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMG])I?B?", str(value).strip().upper()):
        return round(float(found[1]) * _MEGABYTES[found[2]])
    raise ValueError(f'{value!r:.60} is not a size. Write one such as "512M" or "2G".')


def _mode(value: object) -> object:
    text = str(value).lower().replace("_", "-")
    return "no-network" if text == "none" else text


Size = Annotated[int, BeforeValidator(_megabytes)]
Mode = Annotated[Literal["public", "no-network", "allowlist"], BeforeValidator(_mode)]
Variables = dict[
    str, Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
]
Absolute = Annotated[str, Field(pattern="^/")]


class Networked(Table):
    network_mode: Mode | None = None
    allowed_hosts: list[str] = []
    egress: Any = None
    allow_internet: bool | None = None

    def network(self, default: str) -> str:
        if self.network_mode == "no-network":
            return self.network_mode
        if self.allowed_hosts or self.egress:
            return "allowlist"
        return self.network_mode or {None: default, True: "public", False: "no-network"}[self.allow_internet]


class HealthTable(Table):
    command: str
    interval_sec: float = 5
    timeout_sec: PositiveFloat = 30
    start_period_sec: float = 0
    retries: int = 3

    def health(self) -> Health:
        patience = self.start_period_sec + self.interval_sec * self.retries
        return Health(command=self.command, timeout=self.timeout_sec, patience=patience)


class EnvironmentTable(Networked):
    build_timeout_sec: PositiveFloat = 600
    docker_image: str | None = None
    os: str = "linux"
    cpus: PositiveFloat | None = None
    memory_mb: int | None = Field(None, ge=6)
    memory: Size | None = None
    storage_mb: int | None = None
    storage: Size | None = None
    gpus: int | None = None
    gpu_types: list[str] | None = None
    tpu: Any = None
    workdir: Absolute | None = None
    env: Variables = {}
    skills_dir: Absolute | None = None
    mcp_servers: list[Any] = []
    healthcheck: HealthTable | None = None

    @model_validator(mode="after")
    def _one_memory(self) -> Self:
        if self.memory and self.memory_mb and self.memory != self.memory_mb:
            raise ValueError("memory and memory_mb differ. Keep one.")
        return self

    def unsupported(self) -> list[str]:
        needs = {"a GPU": self.gpus, "a TPU": self.tpu, "MCP servers of its own": self.mcp_servers}
        return [name for name, needed in (needs | {self.os.title(): self.os.lower() != "linux"}).items() if needed]


class AgentTable(Networked):
    timeout_sec: PositiveFloat | None = None
    user: str | None = None


class HookTable(Table):
    command: str
    service: str = "main"
    timeout_sec: PositiveFloat = 60
    user: str | None = None


class VerifierTable(AgentTable):
    env: Variables = {}
    service: str = "main"
    environment_mode: Literal["shared", "separate"] | None = Field(
        None, validation_alias=AliasChoices("environment_mode", "sandbox_mode")
    )
    environment: EnvironmentTable | None = Field(None, validation_alias=AliasChoices("environment", "sandbox"))
    collect: list[HookTable] = []


class SolutionTable(Table):
    env: Variables = {}
    timeout_sec: PositiveFloat | None = None


class ArtifactTable(Table):
    source: str
    exclude: list[str] = []
    service: str = "main"


Artifacts = list[
    Annotated[ArtifactTable, BeforeValidator(lambda one: {"source": one} if isinstance(one, str) else one)]
]


class StepTable(Table):
    name: str = Field(pattern=r"^\w[\w. -]*$")
    agent: AgentTable = Field(default_factory=AgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    min_reward: float | dict[str, float] | None = None
    healthcheck: HealthTable | None = None
    artifacts: Artifacts = []


LABELS = frozenset({"schema_version", "version", "task", "name", "source"})
"""Top-level keys that say nothing about how a task runs."""


class Definition(Table):
    metadata: dict[str, Any] = {}
    agent: AgentTable = Field(default_factory=AgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    environment: EnvironmentTable = Field(
        default_factory=EnvironmentTable, validation_alias=AliasChoices("environment", "sandbox")
    )
    solution: SolutionTable = Field(default_factory=SolutionTable, validation_alias=AliasChoices("solution", "oracle"))
    artifacts: Artifacts = []
    steps: list[StepTable] = []
    multi_step_reward_strategy: Literal["mean", "final"] | None = None
