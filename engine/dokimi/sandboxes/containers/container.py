"""A running container as a workspace."""

import asyncio
import io
import posixpath
import shlex
import tarfile
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from docker.errors import NotFound

from dokimi.core.errors import Failure
from dokimi.core.files import File
from dokimi.core.workspace import MAX_COLLECTED, MAX_OUTPUT, SCRATCH, Output, Secrets, TooLarge
from dokimi.sandboxes._common import SHELL, Bounded, output, scrubbed, within
from dokimi.sandboxes.containers.archives import append, pack, unpack
from dokimi.sandboxes.containers.engine import Engine, call
from dokimi.sandboxes.containers.process import Process

ROOT = "0"
CHORE_SECONDS = 120
MAX_CHANGED_PATHS = 64
_ADDED, _DELETED = 1, 2
_TAR_OVERHEAD = 1 << 20

# Ends every process that does not descend from a spared one. It repeats, since a process may fork meanwhile.
_END_OTHERS = """
while :; do
  found=
  for entry in /proc/[0-9]*; do
    pid=${entry#/proc/}; up=$pid
    while [ "$up" -gt 1 ]; do
      case " $$ $spared " in *" $up "*) continue 2;; esac
      stat=$(cat /proc/$up/stat 2>/dev/null) || continue 2
      set -- ${stat##*) }
      [ "$1" = Z ] && continue 2
      up=$2
    done
    [ "$pid" = 1 ] || { kill -9 "$pid" 2>/dev/null && found=1; }
  done
  [ "$found" ] || break
done
"""


class Container:
    def __init__(
        self,
        engine: Engine,
        name: str,
        config: Mapping[str, Any],
        online: bool,
        secrets: Secrets,
        folders: Sequence[str] = (),
    ) -> None:
        """`config` is the image's. The `folders` are made with the first upload, since each takes the engine long."""
        self.workdir: str = config.get("WorkingDir") or "/"
        self.online, self.secrets = online, secrets
        self._api, self._name, self._config, self._unmade = engine.api, name, config, folders
        self._spared = ""

    def locate(self, text: str) -> str:
        return text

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
        if self._unmade:
            await self._upload((), "/")
        process = Process(self._api, Bounded(limit, self.secrets), Bounded(limit, self.secrets))
        # The first line of output is the command's process group, by which it can be ended.
        argv = ["sh", "-c", f'echo $$; cd "$2" 2>/dev/null; {SHELL}', "sh", command, self.workdir]
        try:
            async with asyncio.timeout(timeout):
                status = await process.finish(self._name, argv, stdin, dict(env or {}), user or "")
        except TimeoutError:
            status = None
            if process.group:
                await self._chore(f"kill -9 -{process.group} {process.group} 2>/dev/null; true")
        finally:
            process.hang_up()
        if status is not None and not process.group:
            raise Failure("sandbox_error", f"The container could not start a shell: {process.first_line!r}")
        return output(status, process.stdout, process.stderr)

    async def _chore(self, command: str) -> str:
        done = await self.run(command, user=ROOT, timeout=CHORE_SECONDS)
        if done.status != 0:
            raise Failure("sandbox_error", f"The container could not be prepared: {done.tail}")
        return done.text

    async def put(self, folder: str, files: Sequence[File], user: str | None = None) -> None:
        if not files:
            return
        folder = posixpath.join(self.workdir, folder)
        await self._upload(files, folder)
        if (owner := user or self._config.get("User") or "") not in ("", ROOT, "root"):
            tops = sorted({posixpath.join(folder, file.path.partition("/")[0]) for file in files})
            await self._chore(f"{shlex.join(['chown', '-R', owner, *tops])} && {shlex.join(['chown', owner, folder])}")

    async def _upload(self, files: Sequence[File], folder: str) -> None:
        await call(self._api.put_archive, self._name, "/", pack(files, folder, self._unmade))
        self._unmade = ()

    async def get(self, path: str, limit: int = MAX_COLLECTED, raw: bool = False) -> tuple[File, ...]:
        data = await call(self._archive, posixpath.join(self.workdir, path), limit)
        files = unpack(data) if data else ()
        if sum(len(file.data) for file in files) > limit:
            raise TooLarge(path, limit)
        return files if raw else scrubbed(files, self.secrets)

    def _archive(self, path: str, limit: int) -> bytes:
        data = bytearray()
        try:
            chunks, _ = self._api.get_archive(self._name, path)
        except OSError as error:
            if isinstance(error, NotFound) or "not a directory" in str(error):
                return b""
            raise
        for chunk in chunks:
            data += chunk
            if len(data) > limit + _TAR_OVERHEAD:
                raise TooLarge(path, limit)
        return bytes(data)

    async def remove(self, paths: Sequence[str]) -> None:
        if paths:
            await self._chore(shlex.join(["rm", "-rf", "--", *paths]))

    async def spare(self) -> None:
        self._spared = " ".join(filter(str.isdigit, (await self._chore("cd /proc && echo [0-9]*")).split()))

    async def settle(self, empty: Sequence[str] = ()) -> None:
        script = f"spared='{self._spared}'{_END_OTHERS}" if self._spared else "kill -9 -1 2>/dev/null\n"
        folders = shlex.join(empty)
        await self._chore(script + (f"rm -rf {folders} && mkdir -p -m 777 {folders}" if empty else "true"))

    async def snapshot(self, ignore: Sequence[str] = ()) -> bytes | None:
        if self._spared or self._config.get("Volumes"):
            return None  # What a server remembers, and what lies in a volume, is not among the engine's changes.
        try:
            data = await call(self._changes, (*ignore, SCRATCH))
        except TooLarge:
            return None
        return data if self.secrets.scrub(data) == data else None

    def _changes(self, ignore: Sequence[str]) -> bytes:
        """A line of JSON with the deleted paths, then an archive of the others."""
        kinds = {change["Path"]: change["Kind"] for change in self._api.diff(self._name) or ()}
        parents = {posixpath.dirname(path) for path in kinds}
        kinds = {path: kind for path, kind in kinds.items() if not within(path, ignore)}
        # A new folder is fetched whole. An old one counts as changed whenever something in it has.
        whole = {path for path, kind in kinds.items() if kind == _ADDED and not any(within(i, [path]) for i in ignore)}
        paths = [
            path
            for path, kind in sorted(kinds.items())
            if kind != _DELETED and posixpath.dirname(path) not in whole and (path in whole or path not in parents)
        ]
        if len(paths) > MAX_CHANGED_PATHS:
            raise TooLarge("/", MAX_COLLECTED)
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as merged:
            for path in paths:
                if data := self._archive(path, MAX_COLLECTED - buffer.tell()):
                    append(merged, data, posixpath.dirname(path).lstrip("/"))
        deleted = [path for path, kind in kinds.items() if kind == _DELETED]
        return orjson.dumps(deleted) + b"\n" + buffer.getvalue()

    async def restore(self, snapshot: bytes) -> None:
        line, _, archive = snapshot.partition(b"\n")
        await self.remove(orjson.loads(line))
        await call(self._api.put_archive, self._name, "/", archive)
