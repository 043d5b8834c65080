"""Requests that two tools serve equally well."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import get_args

from pydantic import Field

from dokimi.arms.twin import STAND_IN, TwinArm
from dokimi.content.tool_groups import Change, Groups, Setting, Twin, read_groups
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Suite
from dokimi.core.errors import BadInput, some
from dokimi.core.hashing import digest
from dokimi.core.item import AnswerKey, Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline
from dokimi.core.record import Grade, Record
from dokimi.core.result import Rows, Table
from dokimi.suites._shares import by_arm, rate, share

CHANGES: tuple[Change, ...] = get_args(Change)


class ToolPairs(Suite):
    """How far a name, a wording or a position moves the choice between two equal tools.

    A group gives four items: each twin is the treated one, at each end of the list. So neither a better twin nor a
    liking for one end can pose as the effect of a wording.
    """

    argument = "path"
    default_harness = "agent"
    only_judge = True

    path: ContentPath = Field(description="A file of tool-preference groups.")

    @cached_property
    def _file(self) -> Groups:
        return read_groups(self.path)

    @cached_property
    def _settings(self) -> dict[str, Setting]:
        return {
            f"{group.id}/{letter}-{end}": Setting(self._file, group, treated, other, end == "first")
            for group in self._file.groups
            for a, b in [(group.twins.A, group.twins.B)]
            for letter, treated, other in (("A", a, b), ("B", b, a))
            for end in ("first", "last")
        }

    def items(self) -> Sequence[Item]:
        shared = self._file.model_dump(include={"system", "cues"})
        return [
            Item(
                name,
                group.query,
                AnswerKey(extra={"twins": [_names(each.treated), _names(each.other)], "needed": needed}),
                given=[shared, group.model_dump(include={"twins", "distractors"}), each.treated.name, each.first],
                tags={"domain": group.domain} if group.domain else {},
                cluster=" ".join(group.query.casefold().split()),
                source=each,
            )
            for name, each in self._settings.items()
            for group, needed in [(each.group, each.group.expect == "call")]
        ]

    def default_judge(self, items: Sequence[Item]) -> str:
        return "selection"

    def default_arms(self) -> Mapping[str, Arm]:
        changes = [change for change in CHANGES if not self._lacking(change)]
        return {"baseline" if change == "plain" else change: TwinArm(change=change) for change in changes}

    def _lacking(self, change: Change) -> list[str]:
        return list(dict.fromkeys(each.group.id for each in self._settings.values() if not each.treat(change)))

    def outline(self) -> Outline:
        groups = self._file.groups
        controls = sum(group.expect == "none" for group in groups)
        lacking = {change: self._lacking(change) for change in CHANGES}
        return Outline(
            notes=(f"{len(groups):,} groups of four items; {controls:,} of the groups need no tool",),
            warnings=tuple(
                f"There is no arm {change}, because a twin lacks the text for it in {some(names)}."
                for change, names in lacking.items()
                if 0 < len(names) < len(groups)
            ),
            hashes={"groups": digest(self._file.model_dump())},
        )

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        for name, context in arms.items():
            changes = [tool.parameters["title"] for tool in context.tools if tool.name == STAND_IN]
            if not changes:
                raise BadInput(f"arms.{name}", "this arm does not offer the twins. Add +twin, as in model:opus+twin.")
            if lacking := self._lacking(changes[0]):
                raise BadInput(f"arms.{name}", f"a twin lacks the text for {changes[0]} in {some(lacking)}. Add it.")

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        rows: Rows = []
        for name, cells in by_arm(records).items():
            rows.append([name, share(cells, _chosen), rate(cells, "choice_rate"), rate(cells, "over_call_rate")])
        yield Table(
            title="Tool preference",
            columns=["Arm", "Treated twin's share", "A twin was called", "Called when not needed"],
            rows=rows,
            note="In percent, with 95% intervals over groups. The share is of the attempts that called a twin, and "
            "calling both counts as half. With no preference it is 50.",
        )


def _chosen(grade: Grade) -> float | None:
    return None if grade.score is None else grade.score / 100


def _names(twin: Twin) -> list[str]:
    return [twin.name, *filter(None, [twin.vendor_name])]
