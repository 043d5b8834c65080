"""oh-my-knowledge's task.yaml: listed files, two versions of some knowledge, and a verifier for Node."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, PositiveInt
from pydantic.alias_generators import to_camel

from dokimi.content.documents import read_yaml
from dokimi.content.tasks.reading import Table, checked
from dokimi.content.tasks.task import Artifact, Program, Step, Task, Verifier
from dokimi.core.errors import BadInput
from dokimi.core.files import File, read_files, read_text
from dokimi.core.workspace import MAX_COLLECTED, SCRATCH, Environment, Image

VERIFIER_FOLDER = "/acceptance"
_ENVIRONMENT = Environment(image=Image(name="node:22-slim"), workdir="/workspace", env={"LANG": "C", "TZ": "UTC"})
_CREDENTIAL = re.compile(
    r"\.(git|ssh|aws|azure|config|codex|claude)|(\.env|credentials)(\..*)?|.*\.(pem|key)|auth\.json", re.IGNORECASE
)


def _plain(path: str) -> str:
    parts = path.split("/")
    if len(path) > 1024 or re.search(r"[\\:*?\x00-\x1f\x7f]", path) or {"", ".", ".."} & set(parts):
        raise ValueError(f"{path!r:.60} is not a plain relative path. Use forward slashes, and no pattern or `..`.")
    if any(map(_CREDENTIAL.fullmatch, parts)):
        raise ValueError(f"{path!r:.60} is known to hold credentials. Name another file.")
    return path


def _distinct(paths: list[str]) -> list[str]:
    if len(set(paths)) < len(paths):
        raise ValueError(f"{max(paths, key=paths.count)!r:.60} is listed twice. List each file once.")
    return paths


_Path = Annotated[str, AfterValidator(_plain)]
_Paths = Annotated[list[_Path], Field(min_length=1, max_length=256), AfterValidator(_distinct)]


class _Open(Table):
    model_config = ConfigDict(alias_generator=to_camel)


class _Closed(_Open):
    model_config = ConfigDict(extra="forbid")


class _Input(_Open):
    input_kind: Literal["text"]
    text: str = Field(min_length=1)


class _Sample(_Open):
    sample_id: str = Field(min_length=1)
    input: _Input


class _Samples(_Open):
    schema_version: Literal["omk.eval-sample-set/v3"]
    samples: list[_Sample] = Field(min_length=1)


class _Listed(_Closed):
    root: str
    files: _Paths


class _Acceptance(_Listed):
    entrypoint: _Path
    timeout_ms: PositiveInt


class _Artifacts(_Closed):
    files: _Paths
    max_bytes: int = Field(gt=0, le=MAX_COLLECTED)


class _Variants(_Closed):
    control: str
    treatment: str


class _Execution(_Closed):
    runtime_kind: Literal["fixture", "codex"]
    timeout_ms: PositiveInt
    script: str | None = None
    executable: str | None = None
    model: str | None = None
    effort: str | None = None
    identity_files: Any = None


class _Definition(_Closed):
    schema_version: Literal["omk.local-task/v1"]
    task_id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")
    trust: Literal["trusted-local"]
    samples: _Samples
    snapshot: _Listed
    artifacts: _Artifacts
    variants: _Variants
    execution: _Execution
    acceptance: _Acceptance
    trials: int = Field(1, ge=1, le=100)
    seed: str = ""


def read_omk(file: Path) -> Task:
    folder, definition = file.parent, checked(_Definition, read_yaml(file), file)
    acceptance, artifacts, execution = definition.acceptance, definition.artifacts, definition.execution
    if acceptance.entrypoint not in acceptance.files:
        raise BadInput(file, "acceptance.entrypoint", "this file is not in acceptance.files. List it there.")
    samples = {sample.sample_id: sample.input.text for sample in definition.samples.samples}
    if len(samples) < len(definition.samples.samples):
        raise BadInput(file, "samples", "a sampleId is used twice. Give each sample its own.")
    verifier = Verifier(
        command=shlex.join(["node", f"{VERIFIER_FOLDER}/{acceptance.entrypoint}"]),
        folder=VERIFIER_FOLDER,
        files=_read_listed(folder, acceptance, MAX_COLLECTED),
        timeout=acceptance.timeout_ms / 1000,
        protocol="checks",
        apart=_ENVIRONMENT,
    )
    step = Step(
        prompt=next(iter(samples.values())),
        verifier=verifier,
        timeout=execution.timeout_ms / 1000,
        files=_read_listed(folder, definition.snapshot, artifacts.max_bytes),
        artifacts=tuple(map(Artifact, artifacts.files)),
        required=tuple(artifacts.files),
    )
    agent, warnings = None, []
    if execution.runtime_kind == "fixture":
        if not execution.script:
            raise BadInput(file, "execution.script", "a fixture needs a script. Name it.")
        script = _source(folder, execution.script)
        command = shlex.join(["node", f"{SCRATCH}/{script.name}"])
        agent = Program(command=command, files=read_files(script.parent, [script]))
    else:
        model = execution.model and f"openai/{execution.model}"
        words = {"harness": "codex", "model": "gpt", "model.name": model, "harness.effort": execution.effort}
        own = " ".join(f"{key}={value}" for key, value in words.items() if value)
        warnings.append(f"{file}: its agent is not started for you. To use it, set {own} suite.network=public.")
    return Task(
        name=definition.task_id,
        path=folder,
        format="oh-my-knowledge",
        environment=_ENVIRONMENT,
        steps=(step,),
        max_bytes=artifacts.max_bytes,
        hidden=tuple(folder / acceptance.root / name for name in acceptance.files),
        warnings=tuple(warnings),
        knowledge={
            name: read_text(_source(folder, getattr(definition.variants, name))) for name in _Variants.model_fields
        },
        samples=samples,
        agent=agent,
        trials=definition.trials,
    )


def _source(folder: Path, name: str) -> Path:
    path = folder / name
    if any(map(_CREDENTIAL.fullmatch, Path(name).parts)):
        raise BadInput(path, "this path is known to hold credentials. Name another.")
    if any(one.is_symlink() for one in (path, *path.parents) if one != folder and one.is_relative_to(folder)):
        raise BadInput(path, "this is a link, or lies below one. Use the file itself.")
    return path


def _read_listed(folder: Path, listed: _Listed, limit: int) -> tuple[File, ...]:
    files = read_files(folder / listed.root, [_source(folder, str(Path(listed.root, name))) for name in listed.files])
    if sum(len(file.data) for file in files) > limit:
        raise BadInput(folder / listed.root, f"the listed files hold more than {limit:,} bytes. List fewer.")
    return files
