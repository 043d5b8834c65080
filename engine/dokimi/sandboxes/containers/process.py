"""One command in a container: its streams, and how it ends."""

import asyncio
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from docker.utils.socket import STDOUT, frames_iter

from dokimi.sandboxes._common import Bounded
from dokimi.sandboxes.containers.engine import call

START_SECONDS = 120


class Process:
    """Followed from a thread. The command must first print a line with its process group."""

    def __init__(self, api: Any, stdout: Bounded, stderr: Bounded) -> None:
        self._api, self.stdout, self.stderr = api, stdout, stderr
        self._socket: Any = None
        self.first_line = b""
        self._begun = threading.Event()

    @property
    def group(self) -> int | None:
        return int(self.first_line) if self.first_line.strip().isdigit() else None

    async def finish(self, container: str, argv: list[str], stdin: bytes, env: dict[str, str], user: str) -> int:
        def run() -> int:
            try:
                return self._run(container, argv, stdin, env, user)
            finally:
                self._begun.set()

        try:
            return await call(run)
        except asyncio.CancelledError:
            # A request cannot be taken back. Started late, the command would outlive the `settle` meant to end it.
            await call(self._begun.wait, START_SECONDS)
            raise

    def _run(self, container: str, argv: list[str], stdin: bytes, env: dict[str, str], user: str) -> int:
        made = self._api.exec_create(container, argv, stdin=bool(stdin), environment=env, user=user, workdir="/")
        stream = self._api.exec_start(made, socket=True)
        self._socket = getattr(stream, "_sock", stream)
        self._socket.settimeout(None)
        if stdin:
            threading.Thread(target=self._feed, args=(stdin,), daemon=True).start()
        try:
            with suppress(ConnectionResetError):
                for number, data in frames_iter(stream, tty=False):  # type: ignore[no-untyped-call]
                    self._take(number, data)
        finally:
            getattr(stream, "_response", stream).close()
        while (state := self._api.exec_inspect(made))["Running"] and self._socket:
            time.sleep(0.02)
        return int(state["ExitCode"] or 0)

    def _take(self, number: int, data: bytes) -> None:
        if number == STDOUT and not self.first_line.endswith(b"\n"):
            line, end, data = data.partition(b"\n")
            self.first_line += line + end
            if end:
                self._begun.set()
        (self.stdout if number == STDOUT else self.stderr).add(data)

    def _feed(self, stdin: bytes) -> None:
        with suppress(OSError, AttributeError):
            self._socket.sendall(stdin)
            self._socket.shutdown(socket.SHUT_WR)

    def hang_up(self) -> None:
        connection, self._socket = self._socket, None
        if connection:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
