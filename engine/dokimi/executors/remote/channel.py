"""Calls in both directions between two processes that trust each other."""

import asyncio
import contextvars
import inspect
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, Literal

import cloudpickle

from dokimi.core.errors import Failure, Halt, Lost, as_failure

Message = tuple[Literal["call", "cancel", "result", "error"], int, bytes]


class Channel:
    """One end. What is called is a function, which travels, or the number of one that the other end has lent."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self.lost: Lost | None = None
        self.serving: dict[int, asyncio.Task[Any]] = {}
        self._send, self._numbers = send, count()
        self._loop, self._context = asyncio.get_running_loop(), contextvars.copy_context()
        self._waiting: dict[int, Future[bytes]] = {}
        self._lent: dict[int, Callable[..., Any]] = {}

    @contextmanager
    def lend(self, function: Callable[..., Any]) -> Iterator[int]:
        self._lent[number := next(self._numbers)] = function
        try:
            yield number
        finally:
            del self._lent[number]

    async def call(self, function: Callable[..., Any] | int, *args: Any) -> Any:
        """A function gets the other end's channel first. A cancelled call returns once it has ended there too."""
        number, future = self._start(function, args)
        reply = asyncio.wrap_future(future)
        try:
            await asyncio.wait([reply])
        except asyncio.CancelledError:
            self._send(("cancel", number, b""))
            await asyncio.gather(reply, return_exceptions=True)
            raise
        return pickle.loads(reply.result())

    def call_blocking(self, function: int, *args: Any) -> Any:
        """Only for an end whose messages arrive in another thread."""
        return pickle.loads(self._start(function, args)[1].result())

    def _start(self, function: object, args: object) -> tuple[int, Future[bytes]]:
        if self.lost:
            raise self.lost.with_traceback(None)
        number, data = next(self._numbers), cloudpickle.dumps((function, args))
        future = self._waiting[number] = Future()
        future.set_running_or_notify_cancel()
        self._send(("call", number, data))
        return number, future

    def receive(self, message: Message) -> None:
        kind, number, data = message
        if kind == "result":
            self._waiting.pop(number).set_result(data)
        elif kind == "error":
            self._waiting.pop(number).set_exception(pickle.loads(data))
        else:
            self._loop.call_soon_threadsafe(self._handle, message, context=self._context)

    def lose(self, lost: Lost) -> None:
        """Calls that are being served go on, so that what they spend is counted."""
        self.lost = lost
        while self._waiting:
            self._waiting.popitem()[1].set_exception(lost)

    def _handle(self, message: Message) -> None:
        kind, number, data = message
        if kind == "call":
            self.serving[number] = asyncio.create_task(self._serve(data))
            self.serving[number].add_done_callback(lambda _: self._answer(number))
        elif task := self.serving.get(number):
            task.cancel()

    async def _serve(self, data: bytes) -> bytes:
        try:
            function, args = pickle.loads(data)
        except (ImportError, AttributeError) as error:
            raise Halt("worker", f"A worker lacks code ({error}). Install the same packages on every node.") from error
        value = self._lent[function](*args) if isinstance(function, int) else function(self, *args)
        return bytes(cloudpickle.dumps(await value if inspect.isawaitable(value) else value))

    def _answer(self, number: int) -> None:
        task = self.serving.pop(number)
        error: Exception = Failure("interrupted", "The work was cancelled.")
        with suppress(asyncio.CancelledError):
            try:
                return self._send(("result", number, task.result()))
            except (Halt, Lost) as ours:
                error = ours
            except Exception as other:
                # A plugin's own exception may not survive pickling, and its traceback never does.
                failure = as_failure(other)
                error = Failure(failure.cause, failure.detail, failure.retry)
        return self._send(("error", number, pickle.dumps(error)))
