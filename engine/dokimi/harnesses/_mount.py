"""Skills as plain files in a workspace, for harnesses that have no place of their own for them."""

from collections.abc import Sequence

from dokimi.core.context import Skill
from dokimi.core.workspace import SKILL, Workspace


async def mount_skills(skills: Sequence[Skill], workspace: Workspace) -> dict[str, str]:
    """One skill is /skill itself, and several are folders in it. Returns each skill's folder."""
    folders = {skill.name: SKILL if len(skills) == 1 else f"{SKILL}/{skill.name.replace('/', '-')}" for skill in skills}
    if len(skills) > 1:
        await workspace.put(SKILL, ())
    for skill in skills:
        await workspace.put(folders[skill.name], skill.files, user="0")
    return {name: workspace.locate(folder) for name, folder in folders.items()}
