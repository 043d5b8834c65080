"""Config nodes: strict, immutable, and aware of the file that each text came from."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema


class Node(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        protected_namespaces=(),
    )

    def __iter__(self) -> Generator[tuple[str, Any]]:
        """The fields alone: pydantic would add the value of each public `cached_property`."""
        return ((name, getattr(self, name)) for name in type(self).model_fields)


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


def expand_home(path: str | Path) -> Path:
    """As in a shell, `~name` stays as it is where there is no such user. pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def locate(value: str | Path) -> Path:
    """An absolute path: relative to its manifest, or to the working directory if it has none."""
    base = value.base if isinstance(value, Located) else Path()
    return Path(os.path.realpath(base / expand_home(value)))


def _given(value: object) -> Path:
    """An unset shell variable leaves an empty text, which must not mean the working directory."""
    if not isinstance(value, str | Path) or value == "":
        raise ValueError("a path is needed here.")
    return locate(value)


def present(path: Path) -> bool:
    """Raises `OSError` where the system will not say, as in a folder that may not be read. pathlib would say no."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def existing(value: object) -> Path:
    path = _given(value)
    if not present(path):
        raise ValueError(
            f"{path} does not exist. A path in a manifest is relative to that manifest, "
            "and a path on the command line to the working directory."
        )
    return path


_PATH = WithJsonSchema({"type": "string", "format": "path"})
ContentPath = Annotated[Path, BeforeValidator(existing), _PATH]
"""A file or folder that must exist. Its content, not its name, goes into the plugin's fingerprint."""
OutputPath = Annotated[Path, BeforeValidator(_given), _PATH]
