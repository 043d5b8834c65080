"""Harbor's layout: task.toml, instruction.md, environment/, tests/ and solution/."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from dokimi.content.documents import read_toml
from dokimi.content.tasks.compose import COMPOSE_FILES, read_compose
from dokimi.content.tasks.contexts import bundled_skills, read_context
from dokimi.content.tasks.reading import checked, nonempty, read_prompt, read_tree
from dokimi.content.tasks.tables import LABELS, Definition, EnvironmentTable, StepTable, VerifierTable
from dokimi.content.tasks.task import Artifact, Program, Step, Task, Verifier
from dokimi.core.errors import BadInput
from dokimi.core.files import File
from dokimi.core.workspace import Environment, Image, Network

LOGS = ("/logs", "/logs/agent", "/logs/verifier", "/logs/artifacts")
VERIFIER_SECONDS = 600
_TESTS, _SOLUTIONS = ("tests", "verifier"), ("solution", "oracle")
_CANARY = re.compile(r"\A(?:\s*(?:<!--[^\n]*canary[^\n]*-->|#[^\n]*canary[^\n]*))+", re.IGNORECASE)


def read_harbor(file: Path) -> Task:
    return read_layout(file, read_toml(file), None)


def read_layout(file: Path, fields: dict[str, Any], prompt: str | None) -> Task:
    """BenchFlow has the same layout, under other names. Either falls back to the other's folders."""
    if "environment" in fields and "sandbox" in fields:
        raise BadInput(file, "`environment` and `sandbox` are two names for one table. Keep one.")
    folder, definition = file.parent, checked(Definition, fields, file)
    table, tables = definition.environment, definition.steps or [StepTable(name="task")]
    hidden = tuple(folder / name for name in (*_TESTS, *_SOLUTIONS, "steps", "evals", "expected.json"))
    context = read_context(folder / "environment", folder, hidden)
    environment, unsupported = _environment(table, context), table.unsupported()
    compose = next((path for name in COMPOSE_FILES if (path := folder / "environment" / name).is_file()), None)
    if compose:
        environment = read_compose(compose, environment, hidden, unsupported)
    if not (environment.image.name or environment.image.context or unsupported):
        raise BadInput(file, "the task has no image. Add environment/Dockerfile, or set environment.docker_image.")

    steps = [_step(file, definition, one, environment, prompt) for one in tables]
    uploaded = () if compose or _has(context, "Dockerfile") else tuple(one for one in context if _is_input(one))
    health = steps[0].health or (table.healthcheck.health() if table.healthcheck else None)
    steps[0] = replace(steps[0], files=(*uploaded, *steps[0].files), health=health)
    verifiers = [definition.verifier, *(one.verifier for one in tables)]
    services = {artifact.service for one in tables for artifact in (*definition.artifacts, *one.artifacts)}
    services |= {hook.service for one in verifiers for hook in one.collect}
    unsupported += [need for one in verifiers if one.environment for need in one.environment.unsupported()]
    unsupported += ["files from a service"] * bool(services - {"main"})
    unsupported += ["a verifier that runs in a service"] * any(one.service != "main" for one in verifiers)
    unsupported += ["a trajectory as prior context"] * (folder / "trajectory.json").is_file()
    network, rules = _network(definition, tables, steps)
    skills, warnings = bundled_skills(folder / "environment")
    return Task(
        name=folder.resolve().name,
        path=folder,
        format="harbor",
        environment=replace(environment, network=network) if environment.network == "public" else environment,
        steps=tuple(steps),
        final_only=definition.multi_step_reward_strategy == "final",
        metadata=definition.metadata,
        hidden=hidden,
        unsupported=tuple(dict.fromkeys(unsupported)),
        network_rules=rules,
        limits_disk=bool(table.storage_mb or table.storage),
        warnings=(*warnings, *_unknown_keys(file, definition)),
        skills=skills,
        skills_folder=table.skills_dir,
    )


def _has(files: tuple[File, ...], name: str) -> bool:
    return any(file.path == name for file in files)


def _is_input(file: File) -> bool:
    return file.path not in (".keep", ".gitkeep") and not file.path.endswith("/")


def _environment(table: EnvironmentTable, context: tuple[File, ...]) -> Environment:
    built = context if _has(context, "Dockerfile") and not table.docker_image else ()
    return Environment(
        image=Image(name=table.docker_image, context=built, timeout=table.build_timeout_sec),
        workdir=table.workdir,
        cpus=table.cpus,
        memory_mb=table.memory_mb or table.memory,
        network="public",
        env=table.env,
        folders=LOGS,
    )


def _network(definition: Definition, tables: list[StepTable], steps: list[Step]) -> tuple[Network, str | None]:
    """The one network of the agent's container, and the rules that make one not enough."""
    base = definition.environment.network("public")
    modes = {one.agent.network(definition.agent.network(base)) for one in tables}
    for one, step in zip(tables, steps, strict=True):
        mode = _verifier_network(definition, one)
        modes |= {mode} if step.verifier.apart is None or mode == "allowlist" else set()
    if "allowlist" in modes:
        return "none", "a list of allowed hosts"
    return "public" if modes == {"public"} else "none", "another network for each phase" if len(modes) > 1 else None


def _verifier_network(definition: Definition, step: StepTable) -> str:
    table = step.verifier.environment or definition.verifier.environment or definition.environment
    return step.verifier.network(definition.verifier.network(table.network(definition.environment.network("public"))))


def _step(file: Path, definition: Definition, table: StepTable, environment: Environment, prompt: str | None) -> Step:
    folder = file.parent
    own = folder / "steps" / table.name if definition.steps else folder
    if prompt is None or definition.steps:
        prompt = read_prompt(own / "instruction.md")
    agent, least = table.agent, table.min_reward
    files = read_tree(own / "workdir", folder) if definition.steps else ()
    solution = _program(file, own, _SOLUTIONS, "solve.sh")
    return Step(
        name=table.name if definition.steps else "",
        prompt=nonempty(_CANARY.sub("", prompt), file),
        verifier=_verifier(file, own, definition, table, environment),
        solution=solution and replace(solution, env=definition.solution.env, timeout=definition.solution.timeout_sec),
        timeout=agent.timeout_sec or definition.agent.timeout_sec,
        user=agent.user or definition.agent.user,
        files=files,
        setup="bash setup.sh" if _has(files, "setup.sh") else None,
        health=table.healthcheck.health() if table.healthcheck else None,
        hooks=tuple(
            Program(command=hook.command, timeout=hook.timeout_sec, user=hook.user)
            for hook in (*definition.verifier.collect, *table.verifier.collect)
        ),
        artifacts=tuple(Artifact(one.source, tuple(one.exclude)) for one in (*definition.artifacts, *table.artifacts)),
        least={} if least is None else least if isinstance(least, dict) else {"reward": least},
    )


def _program(file: Path, own: Path, names: tuple[str, str], script: str) -> Program | None:
    """A step's own files are laid over the task's."""
    for name in names[::-1] if file.suffix == ".md" else names:
        trees = (read_tree(base / name, file.parent) for base in dict.fromkeys((file.parent, own)))
        files = {one.path: one for tree in trees for one in tree}
        if script in files:
            shell = "" if files[script].data.startswith(b"#!") else "bash "
            return Program(command=f"{shell}/{name}/{script}", folder=f"/{name}", files=tuple(files.values()))
    return None


def _verifier(file: Path, own: Path, definition: Definition, step: StepTable, environment: Environment) -> Verifier:
    shared: VerifierTable = definition.verifier
    program = _program(file, own, _TESTS, "test.sh")
    if program is None and not definition.environment.unsupported() and not (own / "verifier/verifier.md").is_file():
        raise BadInput(own, f"the task has no verifier. Add {_TESTS[file.suffix == '.md']}/test.sh.")
    program = program or Program(command="")
    table, apart = step.verifier.environment or shared.environment, None
    if table or (step.verifier.environment_mode or shared.environment_mode) == "separate":
        apart = _environment(table or definition.environment.model_copy(update={"docker_image": None}), program.files)
        if not (apart.image.name or apart.image.context):
            apart = replace(apart, image=environment.image, workdir=apart.workdir or environment.workdir)
        apart = replace(apart, network="public" if _verifier_network(definition, step) == "public" else "none")
    return Verifier(
        command=program.command,
        folder=program.folder,
        files=program.files,
        env=shared.env | step.verifier.env,
        timeout=step.verifier.timeout_sec or shared.timeout_sec or VERIFIER_SECONDS,
        user=step.verifier.user or shared.user,
        protocol="reward",
        strict=file.suffix == ".md",
        apart=apart,
    )


def _unknown_keys(file: Path, definition: Definition) -> list[str]:
    tables = {"environment": definition.environment, "agent": definition.agent, "verifier": definition.verifier}
    keys = [f"{name}.{key}" for name, table in tables.items() for key in table.model_extra or ()]
    keys += [key for key in definition.model_extra or () if key not in LABELS]
    return [f"{file}: these keys mean nothing to Dokimi, and were ignored: {', '.join(keys)}."] if keys else []
