"""Config nodes: strict, immutable, and aware of the file that each text came from."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema


class Node(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        protected_namespaces=(),
    )


class Located(str):
    """Config text that remembers the folder to which its paths are relative."""

    base: Path

    def __new__(cls, text: str, base: Path = Path()) -> Self:
        located = super().__new__(cls, text)
        located.base = base
        return located


def like(original: str, text: str) -> str:
    """`text`, which was cut from `original`, with the same origin."""
    return Located(text, original.base) if isinstance(original, Located) else text


def locate(value: str | Path) -> Path:
    """An absolute path: relative to its manifest, or to the working directory if it has none."""
    base = value.base if isinstance(value, Located) else Path()
    return (base / Path(value).expanduser()).resolve()


def _existing(value: object) -> Path:
    if not isinstance(value, str | Path) or value == "":
        raise ValueError("a path is needed here.")
    path = locate(value)
    if not path.exists():
        raise ValueError(
            f"{path} does not exist. A path in a manifest is relative to that manifest, "
            "and a path on the command line to the working directory."
        )
    return path


_PATH = WithJsonSchema({"type": "string", "format": "path"})
ContentPath = Annotated[Path, BeforeValidator(_existing), _PATH]
"""A file or folder that must exist. Its content, not its name, goes into the plugin's fingerprint."""
OutputPath = Annotated[Path, BeforeValidator(locate), _PATH]
