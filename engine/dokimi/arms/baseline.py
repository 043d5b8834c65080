"""The control."""

from collections.abc import Sequence

from dokimi.core.contracts import Arm


class Baseline(Arm):
    """The model with nothing added."""

    def factors(self) -> Sequence[Arm]:
        return ()
