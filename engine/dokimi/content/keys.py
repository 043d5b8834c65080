"""An answer key that an arm names outright, where leaving files out of a folder cannot help."""

from collections.abc import Collection
from pathlib import Path

from dokimi.core.errors import BadInput
from dokimi.core.files import ANSWER_KEYS


def refuse_key(path: Path, withheld: Collection[Path]) -> None:
    """Refuses the question set, an eval file, and a skill's evals/ or anything in it."""
    real = path.resolve()
    in_evals = any(at.name.lower() == "evals" and (at.parent / "SKILL.md").exists() for at in (real, *real.parents))
    if in_evals or (real.is_file() and (real.name.lower() in ANSWER_KEYS or real in map(Path.resolve, withheld))):
        raise BadInput(path, "this holds the answer key, so no arm may deliver it. Name the content to measure.")
