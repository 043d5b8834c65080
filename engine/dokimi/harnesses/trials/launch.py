"""One of Harbor's trials: what it is given, its process, and the files that it leaves."""

import asyncio
import os
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import orjson

from dokimi.content.tasks.contexts import read_context
from dokimi.core.chat import Json
from dokimi.core.context import Skill
from dokimi.core.errors import Halt
from dokimi.core.files import File, write_files
from dokimi.core.workspace import MAX_COLLECTED, Secrets
from dokimi.harnesses.clis.session import NETWORK_VARIABLES
from dokimi.harnesses.trials.result import Trial
from dokimi.suites.staging.stage import TaskStage

STOP_SECONDS = 30


def stage_trial(folder: Path, stage: TaskStage, skills: Sequence[Skill], agent: Json, texts: Sequence[str]) -> Json:
    """Harbor gets a copy of the task, without the skills that its image would give to every arm."""
    task, copy = stage.task, folder / "task" / stage.task.path.name
    shutil.copytree(task.path, copy, ignore=lambda at, names: ["environment"] if Path(at) == task.path else [])
    write_files(copy / "environment", read_context(task.path / "environment", task.path, task.hidden))
    for skill in skills:
        write_files(folder / "skills" / skill.name, skill.files)
    overlays = []
    route = getattr(stage.sandbox, "network", "auto")
    if route != "auto" and stage.environment.network == "public":
        write_files(folder, [File("network.yaml", orjson.dumps({"services": {"main": {"network_mode": route}}}))])
        overlays.append(str(folder / "network.yaml"))
    return {
        "task": {"path": str(copy)},
        "trial_name": f"dokimi-{uuid4().hex[:16]}",
        "trials_dir": str(folder / "trials"),
        "agent": agent | {"skills": [str(folder / "skills" / skill.name) for skill in skills]},
        "environment": {"extra_docker_compose": overlays},
        "extra_instructions": texts,
    }


async def run_trial(
    command: Sequence[str], folder: Path, config: Json, env: Mapping[str, str], secrets: Secrets
) -> Trial:
    write_files(folder, [File("trial.json", orjson.dumps(config)), File("home/", b"")])
    passed = {n: v for n, v in os.environ.items() if n.startswith("DOCKER_") or n in ("PATH", *NETWORK_VARIABLES)}
    own = {"HOME": str(folder / "home"), "HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with (folder / "output").open("w+b") as output:
        process = await asyncio.create_subprocess_exec(
            *(*command, "--config", "trial.json"),
            cwd=folder,
            env={"DOCKER_CONFIG": str(Path.home() / ".docker"), **passed, **env, **own},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            await process.wait()
        finally:
            await _stop(process)
    results = folder / "trials" / config["trial_name"]
    if not (results / "result.json").exists():
        said = secrets.scrub((folder / "output").read_bytes()).decode(errors="replace")
        raise Halt("harbor", f"Harbor could not start a trial: {' '.join(said.split())[-500:]}")
    return Trial(_collect(results, secrets))


async def _stop(process: asyncio.subprocess.Process) -> None:
    """Harbor removes its containers when it is interrupted, and cannot when it is killed."""
    with suppress(ProcessLookupError):
        process.send_signal(signal.SIGINT)
        try:
            await asyncio.wait_for(process.wait(), STOP_SECONDS)
        except TimeoutError:
            process.kill()


def _collect(results: Path, secrets: Secrets) -> dict[str, bytes]:
    """The smallest files first, as far as there is room. A link that the agent left is not followed."""
    root, room = results.resolve(), MAX_COLLECTED
    paths = (path for path in root.rglob("*") if path.is_file() and path.resolve() == path)
    files = {}
    for path in sorted(paths, key=lambda path: (path != root / "result.json", path.stat().st_size)):
        name = path.relative_to(root).as_posix()
        if name not in ("lock.json", "config.json") and (room := room - path.stat().st_size) >= 0:
            with suppress(OSError):
                files[secrets.scrub_text(name)] = secrets.scrub(path.read_bytes())
    return files
