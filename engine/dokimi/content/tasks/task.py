"""What every task format is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from dokimi.core.context import Skill
from dokimi.core.files import File
from dokimi.core.workspace import MAX_COLLECTED, Environment, Health


@dataclass(frozen=True, kw_only=True)
class Program:
    """Files that arrive in `folder` only when their `command` is about to run."""

    command: str
    folder: str = ""
    files: tuple[File, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    user: str | None = None


@dataclass(frozen=True, kw_only=True)
class Verifier(Program):
    protocol: Literal["reward", "exit", "checks"]
    """How it answers: with a reward file, with its exit status, or with JSON checks on its output."""
    strict: bool = False
    """Whether it has crashed when it exits with an error, even if it wrote a reward."""
    stdin: bytes = b""
    apart: Environment | None = None
    """A fresh place to run in, to which only the collected files are carried. Default: where the agent worked."""


@dataclass(frozen=True, slots=True)
class Artifact:
    """A file or folder to collect, by its absolute path or one relative to the working folder."""

    path: str
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str = ""
    prompt: str
    verifier: Verifier
    solution: Program | None = None
    timeout: float | None = None
    user: str | None = None
    files: tuple[File, ...] = ()
    """Put into the working folder before the step."""
    setup: str | None = None
    health: Health | None = None
    hooks: tuple[Program, ...] = ()
    """Run after the agent, before files are collected."""
    artifacts: tuple[Artifact, ...] = ()
    required: tuple[str, ...] = ()
    """Files without which the agent has failed."""
    least: Mapping[str, float] = field(default_factory=dict)
    """The rewards below which no further step is taken."""


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    path: Path
    """Its folder."""
    format: Literal["harbor", "benchflow", "floom", "oh-my-knowledge"]
    environment: Environment
    steps: tuple[Step, ...]
    final_only: bool = False
    """Whether the last step's reward counts alone, instead of the mean."""
    max_bytes: int = MAX_COLLECTED
    """Of the collected files."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    hidden: tuple[Path, ...] = ()
    """The paths that hold the answer key."""
    unsupported: tuple[str, ...] = ()
    """What it needs that Dokimi does not run, each as a noun phrase."""
    network_rules: str | None = None
    """Like `unsupported`, for rules finer than all or nothing, which a manifest may overrule."""
    limits_disk: bool = False
    """Whether it states a size of disk, which no sandbox holds it to."""
    warnings: tuple[str, ...] = ()
    skills: tuple[Skill, ...] = ()
    """Taken out of the build context, for an arm to deliver."""
    skills_folder: str | None = None
    """Where its image is said to hold skills."""
    knowledge: Mapping[str, str] = field(default_factory=dict)
    """Texts for arms to deliver, by name."""
    samples: Mapping[str, str] = field(default_factory=dict)
    """Prompts by id, each of which is one item."""
    agent: Program | None = None
    """The task's own agent."""
    agent_with_skill: Program | None = None
    placeholders: Mapping[str, str] = field(default_factory=dict)
    trials: int = 1
    """What the task's own runner would make."""

    @property
    def has_oracle(self) -> bool:
        return all(step.solution for step in self.steps)
