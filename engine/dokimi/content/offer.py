"""The skills that a catalog offers to an agent."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from dokimi.content import catalog
from dokimi.content.skill import read_skill
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput


@dataclass(frozen=True, slots=True)
class Offer:
    skills: dict[Path, Skill]
    """By folder, in the order of their names, so that two versions of a catalog are listed alike."""
    warnings: tuple[str, ...]


def read_offer(root: Path, withheld: Collection[Path] = ()) -> Offer:
    found: dict[str, tuple[Path, Skill]] = {}
    warnings: list[str] = []
    for folder in _folders(root):
        bundle = read_skill(folder, withheld, "body")
        skill = replace(bundle.skill, on_demand=True)
        other, copy = found.setdefault(skill.name, (folder, skill))
        if copy != skill:
            fix = "Rename one, or name a folder that holds only one of them."
            raise BadInput(folder, f'another skill, in {other}, is also named "{skill.name}". {fix}')
        warnings += bundle.warnings
    if not found:
        raise BadInput(root, "there is no SKILL.md in or below this folder. Name a folder of skills.")
    return Offer(dict(found[name] for name in sorted(found)), tuple(warnings))


def _folders(root: Path) -> list[Path]:
    if root.is_file() and root.name != catalog.SKILLS_FILE:
        return [root]
    root = catalog.need_folder(root.parent if root.is_file() else root)
    if not (root / catalog.SKILLS_FILE).exists():
        found = catalog.walk(root)
        if found.unreadable:
            raise BadInput(found.unreadable[0].filename, f"{found.unreadable[0].strerror}. Make the folder readable.")
        return found.skills
    folders = []
    for entry in catalog.declared_skills(root / catalog.SKILLS_FILE):
        if isinstance(entry, BadInput):
            raise entry
        folders.append(entry.path)
    return folders
