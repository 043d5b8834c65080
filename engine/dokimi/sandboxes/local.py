"""A fresh folder on this machine for each cell. It keeps cells apart, and protects nothing."""

import asyncio
import io
import os
import posixpath
import re
import shutil
import signal
import tarfile
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from dokimi.core.files import File, write_files
from dokimi.core.plugin import Outline
from dokimi.core.workspace import (
    MAX_COLLECTED,
    MAX_OUTPUT,
    SCRATCH,
    Environment,
    Output,
    Sandbox,
    Secrets,
    TooLarge,
    Workspace,
)
from dokimi.sandboxes._common import SHELL, Bounded, output, scrubbed, within

_MARK = "DOKIMI_WORKSPACE"
_DRAIN_SECONDS = 0.2


class Local(Sandbox):
    """Runs trusted work with this machine's programs, in a temporary folder with a private HOME.

    No image is built: a build context is copied into the working folder. Commands can reach all that you can.
    """

    def outline(self) -> Outline:
        warning = (
            "The local sandbox isolates nothing: commands can read your files, answer keys included. "
            "Of a task's limits it holds only time, and not CPU, memory or network."
        )
        commands = ("the agent's and the verifier's commands",)
        return Outline(warnings=(warning,), commands=commands, parallel=os.cpu_count())

    def refusal(self, environment: Environment) -> str | None:
        return "services, which the local sandbox cannot start" if environment.services else None

    @asynccontextmanager
    async def open(self, environment: Environment, secrets: Secrets) -> AsyncIterator[Workspace]:
        with tempfile.TemporaryDirectory(prefix="dokimi-") as root:
            folder = _Folder(Path(root).resolve(), environment, secrets)
            image = environment.image
            await folder.put(folder.workdir, [file for file in image.context if file.path != image.dockerfile])
            try:
                yield folder
            finally:
                folder.end_processes(everything=True)


class _Folder:
    """A container's absolute paths lie below `root`, and are respelled in commands."""

    online = True

    def __init__(self, root: Path, environment: Environment, secrets: Secrets) -> None:
        self.workdir, self.secrets = environment.workdir or "/app", secrets
        self._root = root
        self._known: set[str] = set()
        self._groups: set[int] = set()
        self._spared: set[int] = set()
        self._transports: list[asyncio.SubprocessTransport] = []
        for folder in (self.workdir, SCRATCH, f"{SCRATCH}/home", f"{SCRATCH}/tmp", *environment.folders):
            self._make(folder)
        own = {"HOME": self.locate(f"{SCRATCH}/home"), "TMPDIR": self.locate(f"{SCRATCH}/tmp"), _MARK: str(root)}
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            **environment.env,
            **own,
        }

    def _real(self, path: str) -> Path:
        inside = posixpath.join(self.workdir, path.removeprefix(str(self._root)))
        return self._root / posixpath.normpath(inside).lstrip("/")

    def _make(self, folder: str) -> Path:
        real = self._real(folder)
        real.mkdir(parents=True, exist_ok=True)
        if real != self._root:
            self._known.add(f"/{real.relative_to(self._root).as_posix()}")
        return real

    def locate(self, text: str) -> str:
        folders = "|".join(map(re.escape, self._known))
        start = rf"(?:(?<![\w./~}})*-])|(?<=:-))(?!{re.escape(str(self._root))})"
        return re.sub(rf"{start}(?:{folders})(?![\w-]|\.\w)", lambda found: f"{self._root}{found[0]}", text)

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
        listener = _Listener(Bounded(limit, self.secrets), Bounded(limit, self.secrets))
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: listener,
                *("/bin/sh", "-c", SHELL, "sh", self.locate(command)),
                stdin=source,
                cwd=self._make(self.workdir),
                env=self._env | {name: self.locate(value) for name, value in (env or {}).items()},
                start_new_session=True,
            )
        self._groups.add(process.get_pid())
        self._transports.append(process)
        ended, _ = await asyncio.wait([listener.exited], timeout=timeout)
        if not ended:
            _kill(-process.get_pid())
        # A process in the background may hold the streams open for good.
        await asyncio.wait([listener.closed], timeout=_DRAIN_SECONDS)
        return output(process.get_returncode() if ended else None, *listener.streams)

    async def put(self, folder: str, files: Sequence[File], user: str | None = None) -> None:
        write_files(self._make(folder), files)

    async def get(self, path: str, limit: int = MAX_COLLECTED, raw: bool = False) -> tuple[File, ...]:
        top = self._real(path)
        paths = [one for one in (top, *sorted(top.rglob("*"))) if one.is_file() and one.resolve() == one]
        if sum(one.stat().st_size for one in paths) > limit:
            raise TooLarge(path, limit)
        files = tuple(
            File(one.relative_to(top.parent).as_posix(), one.read_bytes(), os.access(one, os.X_OK)) for one in paths
        )
        return files if raw else scrubbed(files, self.secrets)

    async def remove(self, paths: Sequence[str]) -> None:
        for path in paths:
            _delete(self._real(path))

    def _strays(self) -> set[int]:
        """Process groups, and on Linux the processes that left theirs but still carry this workspace's mark."""
        found, mark = {-group for group in self._groups}, f"{_MARK}={self._root}\0".encode()
        for entry in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                found |= {int(entry.parent.name)} if mark in entry.read_bytes() else set()
        return found

    async def spare(self) -> None:
        self._spared = self._strays()

    def end_processes(self, everything: bool = False) -> None:
        for target in self._strays() - (set() if everything else self._spared):
            _kill(target)
        self._groups &= {-target for target in self._spared}
        for transport in self._transports if everything else ():
            transport.close()

    async def settle(self, empty: Sequence[str] = ()) -> None:
        self.end_processes()
        for folder in empty:
            _delete(self._real(folder))
            self._make(folder)

    async def snapshot(self, ignore: Sequence[str] = ()) -> bytes | None:
        buffer, size = io.BytesIO(), 0

        def wanted(info: tarfile.TarInfo) -> tarfile.TarInfo | None:
            nonlocal size
            if within(f"/{info.name}", (*ignore, SCRATCH)):
                return None
            size += info.size
            return info if size <= MAX_COLLECTED else None

        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for entry in sorted(self._root.iterdir()):
                archive.add(entry, entry.name, filter=wanted)
        data = buffer.getvalue()
        # Files that spell out this folder's own path would not work in another.
        portable = not self._spared and size <= MAX_COLLECTED and os.fsencode(self._root) not in data
        return data if portable and self.secrets.scrub(data) == data else None

    async def restore(self, snapshot: bytes) -> None:
        _delete(self._real(self.workdir))
        with tarfile.open(fileobj=io.BytesIO(snapshot)) as archive:
            archive.extractall(self._root, filter="tar")


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, *streams: Bounded) -> None:
        loop = asyncio.get_running_loop()
        self.streams, self.exited, self.closed = streams, loop.create_future(), loop.create_future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.streams[fd - 1].add(data)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)


def _kill(target: int) -> None:
    with suppress(OSError):
        os.kill(target, signal.SIGKILL)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
