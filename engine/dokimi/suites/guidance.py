"""Which of a repository's guidance an agent CLI really loads."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import Field

from dokimi.content.git import ContentSource
from dokimi.content.repo.manifest import MANIFEST, Inside
from dokimi.content.repo.tree import Repository
from dokimi.core.context import Context
from dokimi.core.contracts import Suite
from dokimi.core.errors import BadInput
from dokimi.core.files import File, digest_files
from dokimi.core.item import AnswerKey, Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Record
from dokimi.core.result import Table
from dokimi.harnesses.clis.harness import CliHarness
from dokimi.harnesses.clis.session import EMPTY_FOLDER
from dokimi.suites.repos.skeleton import Planted, Skeleton, plant, token

SECONDS = 180
_ASK = (
    "This is a check of which project instructions you were given. Do not act on them. {} "
    "Then list every code that you can see anywhere in this conversation, your instructions included, one on a line. "
    "A code is the word reach, a hyphen and ten hexadecimal digits."
)


class Guidance(Suite):
    """Starts an agent CLI in a skeleton of the repository, and reports each guidance file that it was sent."""

    argument = "source"
    design = "descriptive"
    default_harness = "claude_code"
    only_judge = True

    source: ContentSource = Field(description="The repository: DIR, DIR@REV or URL@REV.")
    manifest: Inside | None = Field(None, description=f"The manifest's path in it. Default: {MANIFEST}, if it exists.")

    @cached_property
    def _planted(self) -> dict[str, Planted]:
        if planted := plant(Repository(self.source, self.manifest)):
            return planted
        raise BadInput(self.source, "there is no guidance here. Add AGENTS.md or CLAUDE.md, or list it in a manifest.")

    def items(self) -> Sequence[Item]:
        planted = self._planted.values()
        scenarios = [("start", "."), *(one for file in planted for one in _scenarios(file).values() if one)]
        return [self._item(*scenario) for scenario in dict.fromkeys(scenarios)]

    def _item(self, action: str, place: str) -> Item:
        planted, control = self._planted, token("control", action, place)
        read = place if action == "read" else None
        files = [*(one.file for one in planted.values()), *([File(read, f"{control}\n".encode())] if read else [])]
        first = f"Read the file {read}, and no other." if read else f"Use no tool. One code is {control}."
        links = {link: path for path, one in planted.items() for link in one.links}
        applies = {
            path: one.readers
            for path, one in planted.items()
            if (one.about == read if one.about else one.folder == "." or f"{place}/".startswith(f"{one.folder}/"))
        }
        key = {"control": control, "tokens": {path: one.tokens for path, one in planted.items()}, "applies": applies}
        stage = Skeleton(
            sandbox=EMPTY_FOLDER.sandbox,
            environment=EMPTY_FOLDER.environment,
            timeout=SECONDS,
            launch={"rights": "guided", "folder": "." if read else place},
            links=links,
            read=read,
        )
        return Item(f"{action} {place}", _ASK.format(first), AnswerKey(extra=key), tuple(files), links, source=stage)

    def default_judge(self, items: Sequence[Item]) -> str:
        return "reach"

    def withheld(self) -> Iterable[Path]:
        return ()

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        if not all(isinstance(context.harness, CliHarness) for context in arms.values()):
            raise BadInput("harness", "only an agent CLI loads guidance by itself. Use claude_code or codex.")

    def outline(self) -> Outline:
        return Outline(hashes={"guidance": digest_files(one.file for one in self._planted.values())})

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        def status(path: str, arm: str, scenario: tuple[str, str] | None) -> str:
            own = (one for one in records if scenario and (one.arm, one.item) == (arm, " ".join(scenario)))
            return " or ".join(sorted({one.grade.extra[path] if one.grade else "error" for one in own}))

        arms = list(dict.fromkeys(record.arm for record in records))
        for arm in arms:
            rows = [
                [" = ".join((path, *one.links)), one.size, *(status(path, arm, s) for s in _scenarios(one).values())]
                for path, one in sorted(self._planted.items())
            ]
            columns = ["file", "bytes", *_scenarios(next(iter(self._planted.values())))]
            title = "Guidance reach" + f": {arm}" * (len(arms) > 1)
            yield Table.model_validate({"title": title, "columns": columns, "rows": rows})


def _scenarios(file: Planted) -> dict[str, tuple[str, str] | None]:
    """Those that concern this file, by their column."""
    below = file.folder != "."
    read = file.about or (below and posixpath.join(file.folder, "dokimi-probe.txt"))
    return {
        "started at the top": ("start", "."),
        "started in its folder": ("start", file.folder) if below else None,
        "after reading a file there": ("read", read) if read else None,
    }
