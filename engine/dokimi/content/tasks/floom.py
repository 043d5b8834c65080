"""floom's eval folder: eval.json, task.md, input/, expected.json and a verifier that answers by its exit status."""

import re
from pathlib import Path, PurePosixPath

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from dokimi.content.documents import read_json
from dokimi.content.tasks.reading import Table, checked, read_prompt, read_tree
from dokimi.content.tasks.task import Artifact, Program, Step, Task, Verifier
from dokimi.core.files import File
from dokimi.core.workspace import MAX_COLLECTED, Environment, Image

FOLDER = "/task"
_ENVIRONMENT = Environment(image=Image(name="python:3.12-slim"), workdir=FOLDER, network="public")
_KEY = re.compile(r"(expected|verif|solution|oracle|tests?\b|evals?\b)", re.IGNORECASE)


class _Commands(Table):
    baseline: str
    with_skill: str


class _Eval(Table):
    id: str = Field(min_length=1)
    skill: str
    expected_output: str
    verifier: str = Field(min_length=1)
    agent_command: _Commands
    trials: PositiveInt = 1
    timeout_minutes: PositiveFloat = 10

    @field_validator("expected_output")
    @classmethod
    def _inside(cls, value: str) -> str:
        path = PurePosixPath(value)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError(f"{value!r:.60} is not inside the task. Give a path such as output/result.json.")
        return str(path)


def read_floom(file: Path) -> Task:
    folder, definition = file.parent, checked(_Eval, read_json(file), file)
    output, commands, seconds = definition.expected_output, definition.agent_command, definition.timeout_minutes * 60
    skills = [one.parent for one in folder.glob("*/**/SKILL.md") if not one.is_relative_to(folder / "input")]
    unseen = [file, folder / "runs", folder / output, folder / "SKILL.md", *skills, *folder.glob(".*")]
    files = read_tree(folder, folder, unseen)
    secret = _answer_key(files, definition)
    shown = tuple(one for one in files if one not in secret)
    placeholders = {"task_dir": FOLDER, "output_path": f"{FOLDER}/{output}"}
    check = re.sub(r"\{(task_dir|output_path)\}", lambda found: placeholders[found[1]], definition.verifier)
    # The verifier gets the inputs as the agent left them, under its own files.
    verifier = Verifier(
        command=check, folder=FOLDER, files=secret, timeout=seconds, protocol="exit", apart=_ENVIRONMENT
    )
    step = Step(
        prompt=read_prompt(folder / "task.md"),
        verifier=verifier,
        timeout=seconds,
        files=(*shown, File(f"{PurePosixPath(output).parent}/", b"")),
        artifacts=(Artifact(FOLDER, ("__pycache__",)),),
        required=(output,),
    )
    differ = f"{file}: its two agent commands differ, so the skill is not all that differs between the arms."
    return Task(
        name=definition.id,
        path=folder,
        format="floom",
        environment=_ENVIRONMENT,
        steps=(step,),
        max_bytes=MAX_COLLECTED + sum(len(one.data) for one in shown),
        metadata={"skill": definition.skill},
        hidden=(file, *(folder / one.path for one in secret)),
        warnings=() if commands.baseline == commands.with_skill else (differ,),
        agent=Program(command=commands.baseline),
        agent_with_skill=Program(command=commands.with_skill),
        placeholders=placeholders,
        trials=definition.trials,
    )


def _answer_key(files: tuple[File, ...], definition: _Eval) -> tuple[File, ...]:
    """Outside input/: the files that are named like a key, and all that the verifier names, directly or not."""
    candidates = [one for one in files if one.path != "task.md" and not one.path.startswith("input/")]
    commands = f"{definition.agent_command.baseline} {definition.agent_command.with_skill}".encode()
    secret = [one for one in candidates if _KEY.match(one.path) or one.path in definition.verifier]
    for known in secret:
        secret += [
            one for one in candidates if one not in secret and _names(known.data, one) and not _names(commands, one)
        ]
    return tuple(secret)


def _names(text: bytes, file: File) -> bool:
    path = PurePosixPath(file.path)
    top = PurePosixPath(path.parts[0])
    word = re.escape(top.stem if top.suffix == ".py" else top.name)
    return path.name.encode() in text or bool(re.search(rf"""(import |from |["'/]){word}\b""".encode(), text))
