"""What all sandboxes share: the shell, and the bounding and scrubbing of what leaves a workspace."""

from collections.abc import Iterable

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


def within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
