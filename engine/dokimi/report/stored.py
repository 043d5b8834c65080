"""Files of results: written whole or not at all, and read back with their format checked."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import orjson
from pydantic import ValidationError

from dokimi.core.errors import BadInput, Halt
from dokimi.core.files import MIB, read_text
from dokimi.core.result import Part

SEAL = "seal.json"
NOTHING_LOST = "What was stored is safe. Mend that, and run the command again."
RESTORE = "Restore the file, or run the experiment again."


class Seal(Part):
    """seal.json, by which `verify` knows an edit that no figure shows, such as one to an answer or a report."""

    format: int = 1
    root: Path
    """The working directory, so that the paths in config.yaml can be followed in a checkout that has moved."""
    sha256: dict[str, str]


def write_sealed(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    hashes = {name: sha256() for name in files}

    def hashed(name: str) -> Iterator[bytes]:
        for chunk in files[name]:
            hashes[name].update(chunk)
            yield chunk

    def seal() -> Iterator[bytes]:
        digests = {name: each.hexdigest() for name, each in hashes.items()}
        yield from json_file(Seal(root=Path.cwd(), sha256=digests))

    write_files(folder, {name: hashed(name) for name in files} | {SEAL: seal()})


def write_files(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    """Write all the files aside, then move them in, in order: a full disk leaves the folder as it was."""
    drafts = {name: folder / f".{name}.{uuid4().hex[:8]}" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, chunks in files.items():
            with drafts[name].open("wb", buffering=MIB) as file:
                file.writelines(chunks)
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise Halt("output", f"cannot write to {folder}: {error.strerror}. {NOTHING_LOST}") from error
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def json_file(part: Part) -> list[bytes]:
    return [part.model_dump_json(indent=2).encode(), b"\n"]


def damaged(path: Path, problem: object, place: str = "", fix: str = RESTORE) -> BadInput:
    return BadInput(path, place, f"the file is damaged ({problem}). {fix}")


def read_stored[P: Part](
    path: Path,
    cls: type[P],
    newest: int,
    fix: str = RESTORE,
    contradictions: Callable[[P], Iterable[str]] = lambda part: (),
) -> P:
    """A file whose fields are each sound is still damaged if they contradict one another."""
    try:
        data = orjson.loads(read_text(path))
        version = data.get("format") if isinstance(data, dict) else None
        if not isinstance(version, int):
            raise BadInput(path, f'this is not a result of Dokimi: it has no "format". {fix}')
        if version > newest:
            raise BadInput(path, f"the format is {version}, and this version reads up to {newest}. Upgrade Dokimi.")
        part = cls.model_validate(data)
    except orjson.JSONDecodeError as error:
        raise damaged(path, error.msg, f"line {error.lineno}", fix) from error
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, first["msg"], ".".join(map(str, first["loc"])), fix) from error
    for problem in contradictions(part):
        raise damaged(path, problem, fix=fix)
    return part
