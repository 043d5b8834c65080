"""repo-eval.yaml, and what the repository formats share."""

import re
from functools import cache
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dokimi.content.shapes import OneOrMany, Part, Text
from dokimi.core.errors import unknown

MANIFEST = ".agent-eval/repo-eval.yaml"
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_PLACEHOLDERS = ("eval_dir", "source_dir", "run_dir", "out", "task")
_WILD = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _inside(path: str) -> str:
    plain = PurePosixPath(path.replace("\\", "/"))
    if plain.is_absolute() or ".." in plain.parts or re.match(r"~|\w:", path):
        raise ValueError(f'"{path}" leaves the tree. Write a relative path with no "..".')
    if not (plain.parts and path.isprintable()):
        raise ValueError("this is no path. Write a relative path.")
    return plain.as_posix()


def _command(text: str) -> str:
    if other := next((name for name in PLACEHOLDER.findall(text) if name not in _PLACEHOLDERS), None):
        raise ValueError(unknown("placeholder", other, _PLACEHOLDERS))
    return text


Inside = Annotated[str, AfterValidator(_inside)]
Paths = Annotated[tuple[Inside, ...], OneOrMany]
Command = Annotated[Text, AfterValidator(_command)]


@cache
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    wild = re.compile(r"\*\*/?|\*|\?|.")
    return re.compile("|".join(wild.sub(lambda part: _WILD.get(part[0], re.escape(part[0])), one) for one in globs))


def matches(path: str, *globs: str) -> bool:
    """`**` crosses folders, and `*` and `?` do not."""
    return bool(_pattern(globs).fullmatch(path))


class Guidance(Part):
    globs: Paths = Field(min_length=1)
    also_scan: Paths = ()


class Source(Part):
    url: Text


class EntryPoints(Part):
    grade: Command
    oracle: Command | None = None
    static: Command | None = None


class Cache(Part):
    name: Text
    path: str = Field(pattern="^/")


class Container(Part):
    dockerfile: Inside
    caches: tuple[Cache, ...] = ()
    env: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = {}
    network: Literal["none", "public"] = "none"


class Manifest(Part):
    format: Literal["repo_manifest.v1"] = Field(alias="schema")
    id: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")
    guidance: Guidance
    source: Source | None = None
    eval_dir: Inside | None = None
    tasks: Inside | None = None
    entry_points: EntryPoints | None = None
    image: Container | None = None
    explore_tasks: Inside | None = None
    build_systems: Annotated[tuple[Literal["bazel", "make", "cmake", "pytest", "pre-commit"], ...], OneOrMany] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        needed = (self.eval_dir, self.tasks, self.entry_points)
        if not all(needed) and any((*needed, self.image, self.explore_tasks)):
            raise ValueError("eval_dir, tasks and entry_points go together, and an image needs them. Give all or none.")
        for folder in filter(None, (self.tasks, self.explore_tasks)):
            if not self.hides(folder):
                raise ValueError(f"{folder} lies outside eval_dir, where an agent would see it. Move it inside.")
        return self

    def hides(self, path: str) -> bool:
        """Whether this lies in `eval_dir`, which no agent sees."""
        return bool(self.eval_dir) and f"{path}/".startswith(f"{self.eval_dir}/")
