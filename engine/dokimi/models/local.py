"""A model that runs on this machine, with no key."""

import hashlib
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from dokimi.core.chat import Reply, Request, Usage
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline
from dokimi.core.resources import shared
from dokimi.models.embedded import weights
from dokimi.models.embedded.server import ELSEWHERE, serve
from dokimi.models.wire.client import complete
from dokimi.models.wire.completions import body_of

UNFIT = {
    "judge": "is too small to judge answers. Use judge=checks, or a larger judge such as judge=sonnet.",
    "tools": f"ignores tools, so they would seem to have no effect. Use {ELSEWHERE}.",
}


def _check_gguf(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is not a file. Name a .gguf file.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from error
    if magic != b"GGUF":
        raise ValueError(f"{path} is not a GGUF file. Name a .gguf file that was downloaded in full.")
    return path


class Local(Model):
    """The built-in SmolLM2-360M-Instruct, or your own GGUF file, run on this machine by llama.cpp."""

    argument = "path"
    operational = frozenset({"path", "threads"})

    path: Annotated[ContentPath, AfterValidator(_check_gguf)] | None = Field(
        None, description="A chat model's GGUF file. Default: the built-in model, downloaded on first use."
    )
    temperature: float = Field(0.2, ge=0, description="Above 0, so that each trial is a new sample.")
    top_p: float = Field(0.9, gt=0, le=1, description="The share of probability from which a token is drawn.")
    max_tokens: int = Field(512, ge=1, description="The most tokens in a reply.")
    context: int = Field(8192, ge=256, le=1 << 24, description="The most tokens in a prompt and its reply.")
    threads: int | None = Field(None, ge=1, le=512, description="CPU threads. Default: llama.cpp's choice.")

    async def send(self, request: Request) -> Reply:
        launch = (self.path, self.context, self.threads)
        server = await shared((__name__, launch), lambda: serve(*launch))
        server.check()
        sampling = {"temperature": self.temperature, "top_p": self.top_p, "max_tokens": self.max_tokens}
        reply = await complete(f"{server.url}/v1", body_of(self.label, request) | sampling, server.key, timeout=None)
        # The server calls the model by its path, which does not belong in a receipt.
        served = (self.label,) if reply.usage.calls else ()
        return replace(reply, usage=replace(reply.usage, cost_usd=0.0, served=served))

    @property
    def label(self) -> str:
        return self.path.stem if self.path else weights.NAME

    @property
    def provider(self) -> str:
        """Local models share the processor, so they take turns."""
        return self.kind

    @property
    def capacity(self) -> int:
        return 1

    @property
    def output_limit(self) -> int:
        return self.max_tokens

    def cost(self, usage: Usage) -> float:
        return 0.0

    def check(self, use: Literal["judge", "tools"]) -> None:
        if self.path is None:
            raise BadInput(f"the built-in model {self.label} {UNFIT[use]}")

    def outline(self) -> Outline:
        if find_spec("xllamacpp") is None:
            platforms = "Linux (x64, Arm), macOS (Arm) and Windows (x64)"
            raise BadInput("model", f"local models need xllamacpp, which is built for {platforms}. Use {ELSEWHERE}.")
        notes = [f"{self.label} runs on this machine"]
        if self.path is None and not weights.location().exists():
            notes.append(
                f"its first call downloads {weights.DOWNLOAD}, and keeps 386 MB in {weights.location().parent}"
            )
        hashes = {f"weights of {self.label}": self._weights} if self.path else {}
        # llama.cpp skips the prefix that a prompt shares with the one before it, which is the whole artifact.
        return Outline(notes=tuple(notes), hashes=hashes, by_arm=True)

    def fingerprint(self) -> Any:
        return [super().fingerprint(), self._weights]

    @cached_property
    def _weights(self) -> str:
        """A user's file is hashed as a stream, since it may not fit in memory."""
        if self.path is None:
            return f"{weights.REVISION}-v{weights.FORMAT}"
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
