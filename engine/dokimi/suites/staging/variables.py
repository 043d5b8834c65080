"""`${NAME}` in a task's variables, which reads the host only where the manifest names that variable."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from dokimi.content.tasks.task import Task
from dokimi.core.workspace import Environment, Secrets

_REFERENCE = re.compile(r"\$\$|\$\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\}")


def resolve(env: Mapping[str, str], named: Collection[str], secrets: Secrets) -> dict[str, str]:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        return secrets.read({name} & set(named)).get(name) or default or "" if name else "$"

    return {name: _REFERENCE.sub(value, text) for name, text in env.items()}


def resolved(environment: Environment, named: Collection[str], secrets: Secrets) -> Environment:
    services = tuple(replace(one, env=resolve(one.env, named, secrets)) for one in environment.services)
    return replace(environment, env=resolve(environment.env, named, secrets), services=services)


def environments(task: Task) -> Iterator[Environment]:
    yield task.environment
    yield from (step.verifier.apart for step in task.steps if step.verifier.apart)


def needed(task: Task) -> set[str]:
    """The host variables that a task reads with no default."""
    tables = [one.env for environment in environments(task) for one in environment.services]
    tables += [environment.env for environment in environments(task)]
    tables += [program.env for step in task.steps for program in (step.verifier, step.solution) if program]
    references = (found for table in tables for text in table.values() for found in _REFERENCE.finditer(text))
    return {found[1] for found in references if found[1] and found[2] is None}
