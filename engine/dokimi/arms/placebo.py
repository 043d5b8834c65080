"""The answer to "or does it just add tokens?"."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, PrivateAttr

from dokimi.arms._filler import prose, slug
from dokimi.content.inline import text_of
from dokimi.content.skill import MAIN
from dokimi.core.context import Context, Skill
from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput, unknown
from dokimi.core.files import File
from dokimi.core.item import Item
from dokimi.core.plugin import Outline


class Placebo(Arm):
    """Unrelated text, as long as what another arm adds and delivered in the same way."""

    argument = "of"
    operational = frozenset({"of"})

    of: str | None = Field(None, description="The arm to match. Default: the one other arm that adds an artifact.")
    _matched: Arm | None = PrivateAttr(None)

    def bind(self, name: str, arms: Mapping[str, Arm]) -> Arm:
        real = {other: arm for other, arm in arms.items() if not any(isinstance(part, Placebo) for part in arm.parts())}
        choices = [other for other, arm in real.items() if any(factor.adds_artifact for factor in arm.factors())]
        if not choices:
            raise BadInput("a placebo needs an arm with an artifact to match. Add one, such as skill:PATH.")
        if self.of is None and len(choices) > 1:
            raise BadInput(f"a placebo could match {' or '.join(choices)}. Name one, as in placebo:{choices[0]}.")
        of = self.of or choices[0]
        if of not in real:
            raise BadInput(unknown("arm to match named", of, choices))
        bound = self.model_copy(update={"of": of})
        bound._matched = arms[of].bind(of, arms)
        return bound

    @property
    def matched(self) -> Arm:
        if self._matched is None:
            raise BadInput("a placebo is an arm of its own. Put it under `arms`.")
        return self._matched

    def control_for(self) -> Sequence[str]:
        return (self.of,) if self.of else ()

    def fingerprint(self) -> Any:
        return [super().fingerprint(), self._matched and self._matched.fingerprint()]

    def outline(self) -> Outline:
        found = [part.outline() for part in self._matched.parts()] if self._matched else []
        variables = tuple(name for outline in found for name in outline.variables)
        return Outline(variables=variables, live=any(outline.live for outline in found))

    def setup(self, context: Context) -> Context:
        real = self.matched.setup(context)
        placebo = _imitate(context, real, "")
        if placebo == context and not self._varies_by_item:
            raise BadInput(f'the arm "{self.of}" adds no text, so there is no length to match. Remove the placebo.')
        if real.tools != context.tools or real.files != context.files:
            placebo = placebo.with_warnings(f'The placebo matches the text of "{self.of}", not its tools or files.')
        # With the matched arm's model and harness, the two differ in the text alone.
        placebo = replace(placebo, model=real.model, harness=real.harness, retrieved_tokens=real.retrieved_tokens)
        return placebo.with_notes(f"unrelated text, as long as what {self.of} adds")

    async def apply(self, item: Item, context: Context) -> Context:
        return _imitate(context, await self.matched.apply(item, context), item.id)

    @property
    def _varies_by_item(self) -> bool:
        return any(type(arm).apply is not Arm.apply for arm in self.matched.factors())


def _imitate(context: Context, real: Context, seed: str) -> Context:
    """`context`, with a stand-in for each text that `real` has beyond it."""
    for number, text in enumerate(real.system):
        if text not in context.system:
            context = context.with_system(prose(len(text), f"{seed} system {number}"))
    passages = [text for text in real.passages if text not in context.passages]
    skills = [(number, skill) for number, skill in enumerate(real.skills) if skill not in context.skills]
    context = context.with_passages(*(prose(len(text), f"{seed} passage {n}") for n, text in enumerate(passages)))
    return context.with_skills(*(_stand_in(skill, number) for number, skill in skills))


def _stand_in(skill: Skill, number: int) -> Skill:
    """A skill too, so that every harness delivers it as it delivers the real one."""
    name = slug(len(skill.name), number)
    description, body = prose(len(skill.description), f"about {number}"), prose(len(skill.body), f"body {number}")
    files = [File(MAIN, f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n".encode())]
    for file in skill.files:
        if file.path in skill.injected and file.path != MAIN:
            path = slug(len(file.path) - len(".md"), len(files)) + ".md"
            length = len((text_of(file) or "").removesuffix("\n"))
            files.append(File(path, prose(length, f"file {number} {path}").encode()))
    return Skill(name, description, body, tuple(files), tuple(file.path for file in files), skill.on_demand)
