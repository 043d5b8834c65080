"""Questions about where something is in a source tree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from pydantic import Field

from dokimi.content.explore import ExploreTask, read_explore_task
from dokimi.content.git import ContentSource, Revision, on_disk
from dokimi.content.tree import Tree
from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Probe, Screening, Suite
from dokimi.core.errors import BadInput, some
from dokimi.core.files import MANIFEST_NAME, refuse_unreadable
from dokimi.core.item import AnswerKey, Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import leaves
from dokimi.core.record import Attempt, Record
from dokimi.core.result import Table
from dokimi.core.stage import Act, Stage
from dokimi.core.workspace import Environment, Image, Network, Sandbox
from dokimi.judges.citations import WORKDIR, Search
from dokimi.suites._shares import by_arm, share
from dokimi.suites._tree_tools import tree_tools

INSTRUCTION = (
    "Find the answer in the source tree. End your reply with the places that answer it, one to a line, between "
    "<final_answer> and </final_answer>. Write each as PATH:FIRST-LAST, with the path from the tree's root and the "
    "first and last line. Cite no more than is needed."
)
FIGURES = {"File F1": "file_f1", "Line F1": "line_f1", "Validity": "validity"}
TAGS = ("category", "difficulty")


@dataclass(frozen=True, kw_only=True)
class _Staged(Search, Stage):
    """A search in a copy of the tree, for harnesses that are programs."""

    async def perform(self, context: Context, cell: Cell, act: Act) -> Attempt:
        return await Stage.perform(self, replace(context, files=(*self.tree.files, *context.files)), cell, act)


class Explore(Suite):
    """Exploration tasks: YAML files with a query, and the files and lines that answer it."""

    argument = "path"
    default_harness = "agent"
    only_judge = True

    path: ContentPath = Field(description="A task's YAML file, or a folder of them.")
    repo_root: ContentSource | None = Field(
        None, description="The tree for tasks that name none: DIR, DIR@REV or URL@REV."
    )
    sandbox: Sandbox | None = Field(
        None, description="Where a command or an agent CLI gets a copy of the tree: docker or local."
    )
    image: str = Field("python:3.12-slim", description="The sandbox's image.")
    network: Network = Field("none", description="The sandbox's network. An agent CLI needs `public`.")
    timeout: float = Field(600.0, gt=0, description="Seconds for one attempt in the sandbox.")

    @cached_property
    def _tasks(self) -> list[ExploreTask]:
        below = (at / name for at, _, names in self.path.walk(on_error=refuse_unreadable) for name in names)
        found = sorted(below) if self.path.is_dir() else [self.path]
        tree = self.repo_root and _origin(self.repo_root)
        if tree and self.path in tree.parents:
            found = [path for path in found if not path.is_relative_to(tree)]
        paths = [
            path
            for path in found
            if path.suffix.lower() in (".yaml", ".yml") and path.name != MANIFEST_NAME
            if not any(part.startswith(".") for part in path.relative_to(self.path).parts)
        ]
        if not paths:
            raise BadInput(self.path, "there is no task here. Add YAML files with id, query and references.")
        return [read_explore_task(path) for path in paths]

    @cached_property
    def _environment(self) -> Environment:
        return Environment(image=Image(name=self.image), workdir=WORKDIR, network=self.network)

    def withheld(self) -> Iterable[Path]:
        return (self.path, *(task.path for task in self._tasks))

    def default_judge(self, items: Sequence[Item]) -> str:
        return "citations"

    def items(self) -> Sequence[Item]:
        return self.items_for((), ())

    def items_for(self, arms: Sequence[Arm], withheld: Sequence[Path]) -> Sequence[Item]:
        """An arm's artifact is taken out of the tree, or the baseline could read it, unless an answer lies in it."""
        values = [value for arm in arms for part in arm.parts() if isinstance(part, Arm) for value in leaves(part)]
        artifacts = [_origin(value) for value in values if isinstance(value, Path | Revision)]
        answers = [_origin(self._root(task)) / place.path for task in self._tasks for place in task.references]
        barred = [*self.withheld(), *withheld, *(a for a in artifacts if not any(p.is_relative_to(a) for p in answers))]

        @cache
        def read(root: Path | Revision) -> Tree:
            return Tree(*on_disk(root, barred))

        return [self._item(task, read(self._root(task))) for task in self._tasks]

    def _root(self, task: ExploreTask) -> Path | Revision:
        root = task.repo_root.resolve() if task.repo_root else self.repo_root
        if root is None:
            raise BadInput(task.path, "this task names no tree. Set suite.repo_root=DIR, or give it a `repo_root`.")
        return root

    def _item(self, task: ExploreTask, tree: Tree) -> Item:
        source, given = Search(tree=tree, references=task.references), [tree.hash, self.revision]
        if self.sandbox:
            given += [[self.sandbox.fingerprint(), self._environment.fingerprint(), self.timeout]]
            source = _Staged(
                tree=tree,
                references=task.references,
                sandbox=self.sandbox,
                environment=self._environment,
                timeout=self.timeout,
                placeholders={"query": task.query, "query_quoted": task.query, "repo_root": WORKDIR},
            )
        tags = {"product": task.product} | {name: task.metadata.get(name) for name in TAGS}
        return Item(
            task.id,
            f"{task.query}\n\n{INSTRUCTION}",
            AnswerKey("\n".join(map(str, task.references))),
            tools=tree_tools(tree),
            given=given,
            tags={name: str(value) for name, value in tags.items() if value},
            cluster=str(task.metadata.get("cluster", "")) or None,
            source=source,
        )

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        for name, context in arms.items():
            harness = context.harness
            if not harness.free and (problem := _unresolved(items)):
                raise BadInput("suite", problem)
            if harness.kind == "agent":
                context.model.check("tools")
            elif not (harness.free or (self.sandbox and harness.kind != "chat")):
                fix = "Use harness=agent" + ", or set suite.sandbox to docker or local" * (harness.kind != "chat")
                raise BadInput(f"arms.{name}", f"the harness {harness.label} would not see the tree. {fix}.")

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        return filter(None, [_unresolved(items)])

    async def screen(self, items: Sequence[Item], arms: Mapping[str, Context], probe: Probe) -> Screening:
        return Screening(
            warnings=tuple(await self.sandbox.ready_everywhere([self._environment]) if self.sandbox else ())
        )

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        def figure(cells: Sequence[Record], metric: str) -> object:
            return share(cells, lambda grade: grade.metrics[metric] / 100 if metric in grade.metrics else None)

        arms = by_arm(records)
        yield Table(
            title="Exploration",
            columns=["Percent (95% interval)", *arms],
            rows=[[title, *(figure(cells, metric) for cells in arms.values())] for title, metric in FIGURES.items()],
            note="Line F1 covers the tasks whose references have lines, and validity the answers that cite anything.",
        )


def _origin(source: Path | Revision) -> Path:
    return source if isinstance(source, Path) else Path(source.origin)


def _unresolved(items: Sequence[Item]) -> str | None:
    searches = [(item.id, item.source) for item in items if isinstance(item.source, Search)]
    lost = [f"{place} ({name})" for name, s in searches for place in s.references if not s.tree.holds(place)]
    if not lost:
        return None
    return (
        f"The tree does not hold these references, so no answer can score 100: {some(lost)}. Check repo_root and its "
        "revision. Hidden, binary and withheld files, and those in evals/, are no part of a tree."
    )
