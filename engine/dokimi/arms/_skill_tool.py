"""Skills as an agent meets them: a listing of names and descriptions, and one tool that loads them."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dokimi.content.inline import text_of
from dokimi.content.skill import MAIN
from dokimi.core.chat import Json, Tool
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput, some, unknown

LOAD_SKILL = "load_skill"
PART = 32_000
"""Characters in one result, which stays below the agent harness's default limit."""
_PURPOSE = (
    "Load a skill: instructions for one kind of task. When a skill below fits the request, load it before you answer. "
    "Add `file` to read one of the files that a loaded skill lists.\n\nSkills:\n"
)


def skill_tool(skills: Sequence[Skill]) -> Tool:
    """A call's `name` argument is the chosen skill.

    Files are served from the bundles in memory, which hold no evals/, so no path can reach anything else.
    """
    names = [skill.name for skill in skills]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(f"two skills are named {some(twice)}. Give each its own name.")
    listing = "\n".join(f"- {skill.name}: {' '.join(skill.description.split())}" for skill in skills)
    properties = {
        "name": {"type": "string", "enum": names, "description": "The skill's name."},
        "file": {"type": "string", "description": "A file of the skill. Leave it out to load the instructions."},
        "part": {"type": "integer", "description": "Which part of a long text to read. Default: 1."},
    }
    parameters = {"type": "object", "properties": properties, "required": ["name"]}
    return Tool(LOAD_SKILL, _PURPOSE + listing, parameters, _Shelf(tuple(skills)), "skill")


@dataclass(frozen=True)
class _Shelf:
    skills: tuple[Skill, ...]

    async def __call__(self, arguments: Json) -> str:
        skill = next(skill for skill in self.skills if skill.name == arguments["name"])
        files = {file.path: file for file in skill.files if file.path != MAIN}
        path = posixpath.normpath((arguments.get("file") or MAIN).replace("\\", "/"))
        if path == MAIN:
            listing = f"Files of this skill: {some(files, 200)}" if files else ""
            text: str | None = "\n\n".join(filter(None, [f"# Skill: {skill.name}", skill.body, listing]))
        elif path in files:
            text = text_of(files[path])
        else:
            return f"Error: {unknown('file', path, files)}"
        return f"Error: {path} is not text." if text is None else _part(text, int(arguments.get("part") or 1))


def _part(text: str, number: int) -> str:
    parts = -(-len(text) // PART)
    if parts <= 1:
        return text
    if not 1 <= number <= parts:
        return f"Error: the parts run from 1 to {parts}."
    return f"{text[(number - 1) * PART : number * PART]}\n[Part {number} of {parts}. Set `part` to read another.]"
