"""A trigger set, built from question sets and linted against a catalog."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dokimi.content import questions, triggers
from dokimi.content.offer import Offer, read_offer
from dokimi.content.question import Question
from dokimi.content.trigger_lint import RULES, Flag, check_labels, lint, summary
from dokimi.content.triggers import Label, Query, owner, read_label, skill_names
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, some
from dokimi.report.blocks import Block, Grid, Heading, Paragraph, cautions


@dataclass(frozen=True)
class Built:
    queries: Sequence[Query]
    flags: Sequence[Flag]
    dropped: int
    skills: Sequence[str]

    @property
    def flagged(self) -> bool:
        return bool(self.flags) and not self.dropped

    def describe(self) -> Iterator[Block]:
        wanted = [query.label for query in self.queries if query.label.wanted]
        dropped = f" {self.dropped:,} flagged queries were left out." if self.dropped else ""
        yield Paragraph(
            f"{len(wanted):,} queries should load a skill, and {len(self.queries) - len(wanted):,} not.{dropped}"
        )
        for rule, meaning in RULES.items():
            if rows := [[flag.query, flag.evidence] for flag in self.flags if flag.rule == rule]:
                yield Heading(f"{meaning} ({rule})")
                yield Grid(["Query", "Found"], rows)
        if not self.flags:
            yield Paragraph("No query is flagged.")
        warnings = list(summary(self.queries, self.flags))
        if untested := sorted(set(self.skills) - {name for label in wanted for name in label.skills}):
            warnings.append(f"No query should load {some(untested, 20)}.")
        if needy := [query.question.id for query in self.queries if query.question.files]:
            warnings.append(f"The input files of {some(needy)} are not carried into a new set.")
        yield from cautions(warnings)

    def write(self, path: Path, form: str) -> None:
        if path.suffix.lower() != ".json":
            raise BadInput("--out", path, "the set is written as JSON. End the name with .json.")
        if not self.queries:
            raise BadInput("--drop", "every query is flagged, so there is nothing to write. Reword them.")
        document = self._for_one_skill() if form == "skill-creator" else self._as_questions()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(json.dumps(document, indent=2, ensure_ascii=False) + "\n")
        except OSError as error:
            raise BadInput("--out", path, f"{error.strerror}. Name a new file.") from error

    def _as_questions(self) -> Json:
        return {"schema_version": "questions.v2", "questions": [_record(query) for query in self.queries]}

    def _for_one_skill(self) -> list[Json]:
        if len(names := sorted({name for query in self.queries for name in query.label.skills})) > 1:
            fix = "Label the other skills' questions `none`, or use the default format."
            raise BadInput("--format", f"skill-creator's form is about one skill, and these have {some(names)}. {fix}")
        return [{"query": query.question.prompt, "should_trigger": query.label.wanted} for query in self.queries]


def _record(query: Query) -> Json:
    question, label = query.question, query.label
    expected = label.skills[0] if len(label.skills) == 1 else list(label.skills) or None
    record: Json = {"id": question.id, "question": question.prompt, "expected_skill": expected, **question.tags}
    if not label.alone:
        record["should_trigger"] = label.wanted
    return record | ({"cluster": cluster} if (cluster := question.lookup("cluster")) else {})


def build_set(root: Path, sources: Sequence[str], skill: str | None, drop: bool) -> Built:
    """With no `sources`, each skill's own evals/ gives its queries."""
    offer = read_offer(root)
    skills = list(offer.skills.values())
    skill = skill or (skills[0].name if len(skills) == 1 else None)
    sets = [_split(source) for source in sources] or [(path, "") for path in _own_sets(offer)]
    if not sets:
        raise BadInput(root, "no skill here has questions in its evals/. Name a set with --questions PATH=LABEL.")
    found: list[tuple[str, Query]] = []
    for path, label in sets:
        read = questions.read_questions(path.resolve())
        own = owner(read.path)
        try:
            labelled = [Query(question, _label(question, label, own, skill)) for question in read.questions]
            check_labels(labelled, skills, "Add --skill with")
        except BadInput as error:
            raise BadInput(read.path, *error.args) from error
        found += ((own or read.path.stem, query) for query in labelled)
    queries = _with_own_ids(found)
    flags = lint(queries, skills)
    left_out = {flag.query for flag in flags} if drop else set()
    kept = [query for query in queries if query.question.id not in left_out]
    return Built(kept, flags, len(left_out), [skill.name for skill in skills])


def _split(source: str) -> tuple[Path, str]:
    path, equals, label = source.rpartition("=")
    return (Path(path), label.strip()) if equals and not Path(source).exists() else (Path(source), "")


def _own_sets(offer: Offer) -> list[Path]:
    names = (triggers.IN_FOLDER, questions.IN_FOLDER[0])
    return [folder / name for folder in offer.skills for name in names if (folder / name).is_file()]


def _label(question: Question, given: str, own: str | None, skill: str | None) -> Label:
    """The label on the command line, or else the question's own, or else the skill that holds the question."""
    try:
        value: object = given
        if given.startswith("@"):
            parent, _, name = given[1:].rpartition(".")
            holder = question.lookup(parent) if parent else question.record
            if not isinstance(holder, dict) or holder.get(name, "") == "":
                raise BadInput(f'it has no `{given[1:]}`. Add that, with a skill\'s name or "none".')
            value = holder[name]
        if given:
            names = skill_names(value, given)
            return Label(bool(names), names)
        if label := read_label(question.record, own or skill) or (own and Label(True, (own,))):
            return label
        raise BadInput("nothing says which skill should load. Write PATH=SKILL, PATH=none or PATH=@field.")
    except BadInput as error:
        raise BadInput(f'query "{question.id}"', *error.args) from error


def _with_own_ids(found: Sequence[tuple[str, Query]]) -> list[Query]:
    """An id that several sets use gets its set's name in front."""
    uses = Counter(query.question.id for _, query in found)
    taken = set(uses)
    queries = []
    for source, query in found:
        name = query.question.id
        while uses[query.question.id] > 1 and name in taken:
            name = f"{source}/{name}"
        taken.add(name)
        queries.append(Query(replace(query.question, id=name), query.label))
    return queries
