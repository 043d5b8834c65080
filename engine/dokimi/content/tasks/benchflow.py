"""BenchFlow's task.md: Harbor's tables as frontmatter, and the prompt as the body."""

import re
from dataclasses import replace
from pathlib import Path

from dokimi.content.frontmatter import parse_page
from dokimi.content.tasks.harbor import read_harbor, read_layout
from dokimi.content.tasks.reading import Table, checked, read_prompt
from dokimi.content.tasks.task import Task
from dokimi.core.errors import BadInput
from dokimi.core.files import read_text

_HEADINGS = r"##[ \t]+(prompt|role:[^\n]+?|scene:[^\n]+?|user-persona)[ \t]*$"
_SECTION = re.compile(f"^{_HEADINGS}", re.MULTILINE | re.IGNORECASE)
_ESCAPE = re.compile(rf"^\\(?={_HEADINGS})", re.MULTILINE | re.IGNORECASE)
_TEST_SH = re.compile(r"(?:(?:ba)?sh +)?(?:\./|/verifier/)?test\.sh")
_BEYOND = {
    "agents": "a multi-agent scene",
    "scenes": "a multi-agent scene",
    "user": "a simulated user",
    "profile": "a BenchFlow profile",
    "profiles": "a BenchFlow profile",
}
_FOLDERS = {"verifier": ("verifier", "tests"), "oracle": ("oracle", "solution")}


def read_benchflow(file: Path) -> Task:
    folder, page = file.parent, parse_page(read_text(file), file)
    if not page.fields and (folder / "task.toml").is_file():
        return read_harbor(folder / "task.toml")
    fields = {key: value for key, value in page.fields.items() if value is not None}
    unsupported = [need for key, need in _BEYOND.items() if fields.pop(key, None)]
    for key, usual in _FOLDERS.items():
        if isinstance(fields.get(key), str) and fields.pop(key).strip("./").partition("/")[0] not in usual:
            unsupported.append(f"a {key} in another folder than {key}/")
    table = "environment" if "environment" in fields else "sandbox"
    if "image" in fields and isinstance(fields.setdefault(table, {}), dict):
        fields[table] = {"docker_image": fields.pop("image"), **fields[table]}

    intro, *parts = _SECTION.split(page.body)
    names = [name.lower() for name in parts[::2]]
    if len(set(names)) < len(names):
        raise BadInput(file, f"the section ## {max(names, key=names.count)} is repeated. Keep one.")
    sections = dict(zip(names, parts[1::2], strict=True))
    unsupported += [_BEYOND["user" if name == "user-persona" else "scenes"] for name in names if name != "prompt"]
    prompt = _ESCAPE.sub("", sections.get("prompt", intro.strip() or page.body))
    if (folder / "prompts/prompt.md").is_file():
        prompt = read_prompt(folder / "prompts/prompt.md")

    try:
        task = read_layout(file, fields, prompt)
    except BadInput as error:
        if unsupported:  # Mending the other fault would not make it run.
            raise BadInput(file, f"not supported: it needs {' and '.join(dict.fromkeys(unsupported))}.") from error
        raise
    if not all(step.verifier.command for step in task.steps) or not _runs_test_sh(folder / "verifier/verifier.md"):
        unsupported += [] if task.unsupported else ["a verifier strategy other than the script test.sh"]
    needs = tuple(dict.fromkeys((*task.unsupported, *unsupported)))
    return replace(task, format="benchflow", unsupported=needs, warnings=(*page.warnings, *task.warnings))


class _Strategy(Table):
    type: str = "script"
    command: str = "./test.sh"


class _Strategies(Table):
    default_strategy: str | None = None
    strategies: dict[str, _Strategy] = {}


def _runs_test_sh(file: Path) -> bool:
    """Whether the strategy that verifier.md chooses, by default its first, is the plain script."""
    fields = parse_page(read_text(file), file).fields if file.is_file() else {}
    table = checked(_Strategies, fields.get("verifier") or {}, file)
    chosen = table.strategies.get(table.default_strategy or next(iter(table.strategies), ""), _Strategy())
    return chosen.type == "script" and bool(_TEST_SH.fullmatch(chosen.command.strip()))
