"""llama.cpp's server on loopback, in a child process: its logs, crashes and long calls stay out of the command."""

import asyncio
import json
import logging
import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from dokimi.core.errors import Halt
from dokimi.models.embedded import weights

CAUSE = "local_model"
ELSEWHERE = "model=ollama, model=endpoint (any OpenAI-compatible server) or a hosted model such as model=haiku"

# Threads that spin while they wait slow each other down on a busy machine.
ENVIRONMENT = {"OMP_WAIT_POLICY": "passive", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


@dataclass(frozen=True)
class Server:
    url: str
    key: str
    process: asyncio.subprocess.Process

    def check(self) -> None:
        if (status := self.process.returncode) is not None:
            raise Halt(CAUSE, f"the model's process ended (status {status}). If memory ran out, lower model.context.")


@asynccontextmanager
async def serve(path: Path | None, context: int, threads: int | None) -> AsyncIterator[Server]:
    """Serve a GGUF file, or the built-in model. Raises `Halt` if it cannot be had."""
    key = secrets.token_urlsafe()
    order = {"path": path and str(path), "context": context, "threads": threads, "key": key}
    with TemporaryFile() as log:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.child"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            env=ENVIRONMENT | os.environ,
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(f"{json.dumps(order)}\n".encode())
            url = await _address(process.stdout)
            if url is None:
                status = await process.wait()
                log.seek(0)
                reason = log.readline().decode(errors="replace").rpartition(": error ")[2].strip()
                problem = f"{path or weights.location()} could not be loaded ({reason or f'status {status}'})"
                fix = "Name a chat model that llama.cpp supports" if path else "Delete it to fetch it again"
                raise Halt(CAUSE, f"{problem}. {fix}, or use {ELSEWHERE}.")
            yield Server(url, key, process)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            process.stdin.close()
            await process.wait()


async def _address(lines: asyncio.StreamReader) -> str | None:
    """Pass on what the child says until it is ready, or has ended."""
    async for line in lines:
        match json.loads(line):
            case {"say": text}:
                logging.getLogger("dokimi").info(text)
            case {"error": reason}:
                raise Halt(
                    CAUSE,
                    f"{weights.DOWNLOAD} could not be set up in {weights.location().parent} ({reason}). "
                    f"Check the network and the disk, or use model.path=FILE.gguf, {ELSEWHERE}.",
                )
            case {"url": str(url)}:
                return url
    return None
