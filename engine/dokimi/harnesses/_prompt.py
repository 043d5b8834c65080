"""A context as chat messages, for every harness that talks to a model itself."""

from collections.abc import Iterable, Sequence

from dokimi.arms._skill_tool import skill_tool
from dokimi.content.inline import inline, text_of
from dokimi.core.chat import Json, count_tokens
from dokimi.core.context import Context, Skill
from dokimi.core.errors import BadInput, some
from dokimi.core.files import File


def messages(context: Context) -> list[Json]:
    """The system text, which a provider can cache, and then all that depends on the item, its prompt last."""
    system = "\n\n".join(filter(None, context.system))
    user = {"role": "user", "content": "\n\n".join([*passages(context), *map(inline, context.files), context.prompt])}
    return [{"role": "system", "content": system}, user] if system else [user]


def passages(context: Context) -> list[str]:
    return [f"<passage>\n{passage}\n</passage>" for passage in context.passages]


def prompt_tokens(context: Context) -> int:
    return context.retrieved_tokens + sum(count_tokens(message["content"]) for message in messages(context))


def offer_skills(context: Context) -> Context:
    """Add the tool that loads the skills which are left to the model."""
    offered = [skill for skill in context.skills if skill.on_demand]
    return context.with_tools(skill_tool(offered)) if offered else context


def inject_skills(context: Context) -> Context:
    """Put each skill into the system text, and say which of its files went in."""
    for skill in context.skills:
        if skill.on_demand:
            continue
        text = skill_text(skill)
        notes = [f"injected from {skill.name}, about {count_tokens(text):,} tokens: {', '.join(skill.injected)}"]
        if rest := [file.path for file in skill.files if file.path not in skill.injected]:
            notes.append(f"not injected from {skill.name}: {some(rest, 20)}")
        context = context.with_system(text).with_notes(*notes)
    return context


def skill_text(skill: Skill) -> str:
    references = (inline(file) for file in skill.files if file.path in skill.injected and file.path != "SKILL.md")
    return "\n\n".join([f"# Skill: {skill.name}", skill.description, skill.body, *references])


def refuse_binary(owners: Iterable[tuple[str, Sequence[File]]]) -> None:
    """Raise `BadInput` for files that cannot be shown in a prompt, each named with the item or arm that owns it."""
    binary = [f"{file.path} ({owner})" for owner, files in owners for file in files if text_of(file) is None]
    if binary:
        fix = "Save them as UTF-8 text, remove them, or use a harness with a workspace."
        raise BadInput("harness", f"only text can go into a prompt, and these files are not: {some(binary)}. {fix}")
