"""No other machine."""

from contextlib import AbstractAsyncContextManager, nullcontext

from dokimi.core.executor import Executor, Machines


class Local(Executor):
    """Runs every cell in this process. This is the default."""

    def open(self) -> AbstractAsyncContextManager[Machines]:
        return nullcontext(Machines())
