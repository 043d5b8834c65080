"""Other people's skills, from the catalogs that the user names. They are only ever read."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dokimi.content import catalog
from dokimi.content.git import Revision, on_disk
from dokimi.content.inline import inline, text_of
from dokimi.content.skill import read_header, read_skill
from dokimi.core.errors import BadInput
from dokimi.core.files import File, read_bytes
from dokimi.studies.optimize.bundle import LICENCE


@dataclass(frozen=True)
class Reference:
    name: str
    description: str
    origin: str
    licence: str
    files: tuple[File, ...]

    def page(self, folder: str) -> File:
        """All of it as one document, so that there is no program to run."""
        texts = (inline(file) for file in self.files if text_of(file) is not None)
        return File(f"{folder}/{self.name}.txt", "\n\n".join([f"Licence: {self.licence}", *texts]).encode())


def read_catalogs(sources: Sequence[Path | Revision], private: Collection[Path]) -> list[Reference]:
    found: dict[str, Reference] = {}
    for source in sources:
        root = catalog.need_folder(on_disk(source)[0])
        if any(Path(getattr(source, "origin", root)).is_relative_to(path) for path in private):
            raise BadInput("catalogs", source, "this is part of the evaluation. Name another folder.")
        folders = [one for one in catalog.walk(root).skills if not any(map(one.resolve().is_relative_to, private))]
        if not folders:
            raise BadInput("catalogs", source, "there is no SKILL.md in or below this. Name a folder of skills.")
        for folder in folders:
            try:
                skill = read_skill(folder, private, "body").skill
            except BadInput as error:
                logging.getLogger("dokimi").info("warning: left out of the catalog: %s", error)
                continue
            name = re.sub(r"[^a-z0-9]+", "-", skill.name.lower()).strip("-")[:64] or "skill"
            name += f"-{len(found)}" * (name in found)
            texts = next(_licences(folder, root), [])
            declared = str(read_header(folder).page.fields.get("license") or "")
            titles = [(text_of(file) or "").strip().partition("\n")[0][:80] for file in texts]
            licence = declared or "; ".join(titles) or "none found, so nothing may be taken from it but ideas"
            files = tuple({file.path: file for file in (*skill.files, *texts)}.values())
            found[name] = Reference(name, skill.description, str(source), licence, files)
    return list(found.values())


def _licences(folder: Path, root: Path) -> Iterator[list[File]]:
    """The licence files of each folder that has some, from the skill's own up to the catalog's."""
    for above in (one for one in (folder, *folder.parents) if one.is_relative_to(root)):
        paths = [one for one in sorted(above.iterdir()) if LICENCE.fullmatch(one.name) and not one.is_symlink()]
        if files := [File(path.name, read_bytes(path)) for path in paths if path.is_file()]:
            yield files
