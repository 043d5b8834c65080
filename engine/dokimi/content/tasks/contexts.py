"""A task's build context, without the skills that would otherwise reach every arm."""

from collections.abc import Collection
from pathlib import Path

from dokimi.content.skill import read_skill
from dokimi.content.tasks.reading import home_of, inside, read_tree
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput
from dokimi.core.files import File


def _skill_folders(folder: Path) -> list[Path]:
    files = [*folder.glob("skills/**/*.[mM][dD]"), *folder.glob("**/skills/*/*.[mM][dD]")]
    return sorted({file.parent for file in files if file.name.lower() == "skill.md"})


def read_context(folder: Path, task: Path, hidden: Collection[Path]) -> tuple[File, ...]:
    """A skills folder stays, empty, since a COPY of it would fail otherwise. Its name ends with a slash."""
    inside(folder, home_of(task))  # Before it is searched: it may be the whole disk.
    skills = _skill_folders(folder)
    homes = {folder / "skills" if one.is_relative_to(folder / "skills") else one.parent for one in skills}
    files = read_tree(folder, task, [*hidden, *skills, *homes, *folder.glob("**/evals/evals.json")])
    recipes = b"".join(file.data for file in files if "dockerfile" in file.path.lower())
    names = [one.relative_to(folder).as_posix() for one in (*sorted(homes), *skills)]
    kept = [name for name in names if folder / name in homes or name.encode() in recipes]
    return (*files, *(File(f"{name}/", b"") for name in kept))


def bundled_skills(folder: Path) -> tuple[tuple[Skill, ...], list[str]]:
    """The skills that `read_context` leaves out, and warnings for those that cannot be read."""
    skills: dict[str, Skill] = {}
    warnings = []
    for path in _skill_folders(folder):
        try:
            skill = read_skill(path).skill
            skills.setdefault(skill.name, skill)
        except BadInput as error:
            warnings.append(str(error))
    return tuple(skills.values()), warnings
