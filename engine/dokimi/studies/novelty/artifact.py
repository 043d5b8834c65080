"""The text under study, and the arm that delivers it."""

from bisect import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dokimi.arms.profile import Profile
from dokimi.arms.skill import SkillArm
from dokimi.content.git import on_disk
from dokimi.content.spans import FRAMES, Finder, Span, flat, split, without
from dokimi.core.contracts import Arm, Harness
from dokimi.core.errors import BadInput, unknown
from dokimi.core.experiment import Experiment
from dokimi.core.files import MIB, File, read_bytes, read_text
from dokimi.run.plan import BASELINE, plan_arm


@dataclass(frozen=True)
class Artifact:
    name: str
    arm_name: str
    arm: SkillArm | Profile
    description: str
    files: tuple[File, ...]
    texts: dict[str, str]
    """The files that reach the prompt, the main one first."""

    @cached_property
    def spans(self) -> list[Span]:
        return split(self.texts)

    @cached_property
    def by_id(self) -> dict[str, Span]:
        return {span.id: span for span in self.spans}

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.spans)

    def cut(self, names: Collection[str]) -> Artifact:
        """The same bundle without some spans."""
        texts = {
            path: without(text, (span for span in self.spans if span.file == path), names)
            for path, text in self.texts.items()
        }
        changed = {path: text.encode() for path, text in texts.items() if text != self.texts[path]}
        files = tuple(replace(file, data=changed.get(file.path, file.data)) for file in self.files)
        return replace(self, files=files, texts=texts)

    def harmless(self, names: Collection[str]) -> set[str]:
        """These cuts, less those after which a span that stays would read as another block, or under another lead-in.

        Markdown's meaning lies partly in neighbours: two lists join once the sentence between them has gone.
        """
        cut, readings = set(names), _readings(self.spans)
        while places := [n for n, span in enumerate(self.spans) if span.id in cut]:
            now = set(_readings(self.cut(cut).spans).values())
            changed = [n for n, span in enumerate(self.spans) if span.id not in cut and readings[span.id] not in now]
            if not changed:
                break
            for n in changed:
                at = bisect(places, n)
                _, nearest = min((abs(place - n), place) for place in places[max(at - 1, 0) : at + 1])
                name: str | None = self.spans[nearest].id
                while name:
                    cut.discard(name)
                    name = self.by_id[name].parent
        return cut

    def place(self, folder: Path) -> tuple[Path, Path]:
        """Where a copy's files go, and the path that loads it. Agents want a skill's folder to bear its name."""
        if isinstance(self.arm, Profile):
            return folder, folder / self.name
        root = folder / (Path(self.name).name.strip(".") or "skill")
        return root, root


def _readings(spans: Sequence[Span]) -> dict[str, tuple[str, ...]]:
    texts = {span.id: flat(span.text) for span in spans}
    return {span.id: (span.file, span.kind, texts[span.id], texts.get(span.parent or "", "")) for span in spans}


def arm_for(path: Path) -> Arm:
    skill = path.is_dir() or path.name.lower() == "skill.md"
    return SkillArm(path=path) if skill else Profile(path=path)


def read_artifact(experiment: Experiment, name: str | None) -> Artifact:
    arms = {key: arm for key, arm in experiment.arms.items() if isinstance(arm, SkillArm | Profile)}
    if name is None and len(arms) != 1:
        fix = f"Pick one with --arm: {', '.join(arms)}." if arms else "Give a skill's folder or a Markdown file."
        raise BadInput("arms", f"novelty studies one skill or profile, and there are {len(arms)}. {fix}")
    name = name or next(iter(arms))
    if name not in arms:
        raise BadInput("--arm", unknown("skill or profile arm", name, arms))
    arm, label = arms[name], "artifact" if name == BASELINE else name
    context = plan_arm(experiment, name, (arm,), Harness.build("chat")).context
    if isinstance(arm, Profile):
        path = on_disk(arm.path)[0]
        file = File(path.name, read_bytes(path))
        found = Artifact(file.path, label, arm, "", (file,), {file.path: read_text(path)})
    else:
        (skill,) = context.skills
        texts = {file.path: file.data.decode("utf-8-sig") for file in skill.files if file.path in skill.injected}
        texts = {name: text.replace("\r\n", "\n").replace("\r", "\n") for name, text in texts.items()}
        found = Artifact(skill.name, label, arm, skill.description, skill.files, texts)
    if (size := sum(map(len, found.texts.values()))) > MIB:
        raise BadInput(arm.path, f"{size:,} characters reach the prompt, and the limit is {MIB:,}. Study a part.")
    if all(span.kind in FRAMES for span in found.spans):
        raise BadInput(arm.path, "there is no text to study. Write some below the frontmatter.")
    return found
