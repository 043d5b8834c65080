"""What it takes to start an agent CLI, and what each CLI's driver must know."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from dokimi.content.traces.trace import Trace
from dokimi.core.chat import Json
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput, Failure, Halt, Transient
from dokimi.core.workspace import SCRATCH

HOME = f"{SCRATCH}/agent"
"""The CLI's settings, skills and logs. It is made anew for each start."""

Rights = Literal["none", "read", "guided", "host", "container"]
"""No tools; reading the working folder and the skills; the same, with the folder's guidance loaded; working on this
machine; anything, inside a container."""


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One start of a CLI."""

    program: str
    """As the workspace spells it."""
    model: str
    prompt: str
    rights: Rights
    url: str | None = None
    """None for the provider's own address."""
    key: str | None = field(default=None, repr=False)
    """None to use the login of the user."""
    bearer: bool = False
    system: str = ""
    """Added to the CLI's own instructions. With no tools, it replaces them."""
    skills: Sequence[Skill] = ()
    withheld: Sequence[Path] = ()
    folder: str = "."
    """Where the CLI starts, from the workspace's own folder."""
    effort: str | None = None
    agent: str | None = None
    max_turns: int | None = None
    max_tokens: int | None = None
    retries: int = 0
    settings: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Start:
    arguments: Sequence[str]
    stdin: str
    env: Mapping[str, str]
    files: Mapping[str, str]
    """Written below `HOME`."""
    before: Sequence[Sequence[str]] = ()
    """Commands that must succeed first."""


class Driver(ABC):
    title: ClassVar[str]
    program: ClassVar[str]
    package: ClassVar[str]
    service: ClassVar[str]
    """The provider whose API it speaks."""
    url_variable: ClassVar[str]
    login_variables: ClassVar[tuple[str, ...]]
    logs: ClassVar[str]
    """The folder below `HOME` in which it logs a session."""
    trace: ClassVar[type[Trace]]
    prompt_tokens: ClassVar[int]
    """About the size of its own instructions and tools, for the plan's price."""

    @abstractmethod
    def start(self, launch: Launch, home: str) -> Start:
        """`home` is `HOME` as programs in the workspace spell it."""

    @abstractmethod
    def outcome(self, trace: Trace) -> str:
        """How a session with an ending went for the subject. Raises where the provider was at fault."""

    @abstractmethod
    def check_login_travels(self) -> None:
        """Raise `BadInput` unless the user's login works away from their home, as in a container."""

    def refusal(self, skill: Skill) -> str | None:
        """Why this CLI would skip the skill."""
        return None

    def find(self, program: str | None) -> Path | None:
        """The executable on this machine, behind any links and launchers."""
        found = shutil.which(os.path.expanduser(program or self.program))  # noqa: PTH111
        return Path(found).resolve() if found else None

    def require(self, program: str | None) -> Path:
        if found := self.find(program):
            return found
        fix = f"Install it (npm install -g {self.package}), or set `program` to its path."
        raise BadInput(f"{self.title} is needed, and there is no program `{program or self.program}`. {fix}")

    def lend(self, program: Path) -> tuple[dict[str, str], str]:
        """The mounts that bring the program into a container, and its path there."""
        place = f"{SCRATCH}/bin/{self.program}"
        return {place: str(program)}, place

    def fault(self, cause: str, said: str) -> Failure | Halt:
        """The consequence of a provider's error, which the CLI has already retried as often as it may."""
        detail = f"{self.title} said: {' '.join(said.split())[:500].rstrip('.')}."
        fixes = {
            "auth": f"Check the key, or log in again with `{self.program}`.",
            "quota": "Add credit or wait for the quota, then run the command again.",
            "not_found": f"Check the model's name, and that its server speaks the API that {self.title} uses.",
        }
        if cause in fixes:
            return Halt(cause, f"{detail} {fixes[cause]}")
        if cause == "request_refused":
            return Failure(cause, detail, retry=False)
        if cause == "unreachable":
            detail += " A container reaches a server on this machine's loopback only with suite.sandbox.network=host."
        return Transient(cause, detail, rate_limited=cause == "rate_limit")


def classify(said: str, signs: Mapping[str, str]) -> str | None:
    """The first name whose pattern is found in what a program said."""
    return next((name for name, pattern in signs.items() if re.search(pattern, said, re.IGNORECASE)), None)


def merged(*layers: Json) -> Json:
    """Settings laid over each other, table by table."""
    result: Json = {}
    for layer in layers:
        for name, value in layer.items():
            both = isinstance(value, dict) and isinstance(result.get(name), dict)
            result[name] = merged(result[name], value) if both else value
    return result
