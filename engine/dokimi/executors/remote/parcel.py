"""A harness or a judge, packed for a machine that shares no disk with this one."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle

from dokimi.core.contracts import Model
from dokimi.core.errors import Halt
from dokimi.core.files import File, read_artifact, write_files
from dokimi.core.hashing import digest
from dokimi.core.plugin import Plugin, leaves


@dataclass(frozen=True)
class Parcel:
    data: bytes
    content: list[tuple[str, bool, tuple[File, ...]]]
    """For each path among the plugin's fields: its name, whether it is a folder, and its files."""
    fingerprints: list[str]

    @classmethod
    def of(cls, plugin: Plugin) -> Self:
        own = [part for part in plugin.parts() if not isinstance(part, Model)]
        paths = [value for part in own for value in leaves(part) if isinstance(value, Path) and value.exists()]

        class Packer(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> int | None:
                return paths.index(value) if isinstance(value, Path) and value in paths else None

        Packer(buffer := io.BytesIO()).dump(plugin)
        content = [(path.name, path.is_dir(), read_artifact(path)) for path in paths]
        return cls(buffer.getvalue(), content, _fingerprints(plugin))

    def unpack(self, folder: Path) -> Any:
        """Results are stored under the sender's fingerprint, so the plugin must be the very same here."""
        paths = [folder / str(number) / name for number, (name, _, _) in enumerate(self.content)]
        for path, (_, is_folder, files) in zip(paths, self.content, strict=True):
            write_files(path if is_folder else path.parent, files)

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, number: int) -> Path:
                return paths[number]

        try:
            plugin = Unpacker(io.BytesIO(self.data)).load()
        except (ImportError, AttributeError) as error:
            raise Halt("worker", f"A worker lacks a plugin ({error}). Install it on every node.") from error
        if _fingerprints(plugin) != self.fingerprints:
            problem = f"The {plugin.group} {plugin.label}, or its program, is not the same on a worker as here"
            raise Halt("worker", f"{problem}. Install one release on every node.")
        return plugin


def _fingerprints(plugin: Plugin) -> list[str]:
    """Models are left out: they are called from the sender's machine."""
    plain = (part for part in plugin.parts() if not any(isinstance(inner, Model) for inner in part.parts()))
    return [digest(part.fingerprint()) for part in plain]
