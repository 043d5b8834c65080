"""The control."""

from dokimi.core.contracts import Arm


class Baseline(Arm):
    """The model with nothing added."""
