"""Bytes into and out of a workspace: bounded output, and files as tar archives."""

import io
import posixpath
import tarfile
import time
from collections.abc import Iterable, Sequence

from dokimi.core.files import File
from dokimi.core.workspace import Output, Secrets

SHELL = 'if command -v bash >/dev/null; then exec bash -c "$1"; else exec sh -c "$1"; fi'
"""Runs its argument with bash, which tasks expect, or with sh in an image that has none."""


class Bounded:
    """The start and the end of a stream of any length."""

    def __init__(self, limit: int, secrets: Secrets) -> None:
        self._half, self._secrets = limit // 2, secrets
        # A secret that lies across a cut is kept whole, so that it can be recognised.
        self._room = self._half + secrets.longest
        self._head, self._tail, self._size = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        free = self._room - len(self._head)
        self._head += data[:free]
        self._tail += data[free:]
        del self._tail[: -self._room]

    @property
    def cut(self) -> bool:
        return self._size > 2 * self._room

    def value(self) -> bytes:
        scrub, margin = self._secrets.scrub, self._room - self._half
        if not self.cut:
            return scrub(bytes(self._head + self._tail))
        head, tail = scrub(bytes(self._head)), scrub(bytes(self._tail))
        gap = f"\n[about {self._size - 2 * self._half:,} bytes left out]\n".encode()
        return head[: len(head) - margin] + gap + tail[margin:]


def output(status: int | None, stdout: Bounded, stderr: Bounded) -> Output:
    return Output(status, stdout.value(), stderr.value(), stdout.cut or stderr.cut)


def scrubbed(files: Iterable[File], secrets: Secrets) -> tuple[File, ...]:
    return tuple(File(secrets.scrub_text(file.path), secrets.scrub(file.data), file.executable) for file in files)


def pack(files: Iterable[File], below: str = "", folders: Sequence[str] = ()) -> bytes:
    """An archive of `files`, and of `folders` that any user may write to."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for folder in folders:
            info = tarfile.TarInfo(folder.lstrip("/"))
            info.type, info.mode, info.mtime = tarfile.DIRTYPE, 0o777, int(time.time())
            archive.addfile(info)
        for file in files:
            info = tarfile.TarInfo(posixpath.join(below, file.path).lstrip("/"))
            info.size, info.mode, info.mtime = len(file.data), 0o755 if file.executable else 0o644, int(time.time())
            if file.path.endswith("/"):
                info.type, info.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(info, io.BytesIO(file.data))
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[File, ...]:
    """The regular files of an archive. Links are not followed."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return tuple(
            File(info.name, stream.read(), bool(info.mode & 0o100))
            for info in archive
            if (info.isfile() or info.islnk()) and (stream := archive.extractfile(info))
        )


def within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
