"""One run of an agent CLI in a workspace, from its fresh home to how it ended."""

import asyncio
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace

from dokimi.content.traces.trace import Trace
from dokimi.core.errors import Failure
from dokimi.core.files import MIB, File
from dokimi.core.stage import Stage
from dokimi.core.workspace import SCRATCH, Environment, Image, Job, Output
from dokimi.harnesses.clis.driver import HOME, Driver, Launch
from dokimi.sandboxes.local import Local

WATCH_SECONDS = 2.0
SHORTEST_KEY = 12
MAX_STREAM, MAX_LOGS = 16 * MIB, 256 * MIB
NETWORK_VARIABLES = (
    *(spelling for name in ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY") for spelling in (name, name.lower())),
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
)
"""Passed on to a CLI on this machine, and never into a container."""

EMPTY_FOLDER = Stage(sandbox=Local(), environment=Environment(image=Image(), workdir=f"{SCRATCH}/work"))
"""Where a CLI runs when there is no task. It must be started there with the rights `read` or `none`."""


@dataclass(frozen=True)
class Session:
    driver: Driver
    trace: Trace
    output: Output
    logs: tuple[File, ...]
    stopped: bool = False
    """Whether its watcher ended it."""
    out_of_turns: bool = False
    """Whether it was ended for passing a limit on turns that it does not hold to by itself."""

    @property
    def text(self) -> str:
        """The last reply, or the last words of an agent that was stopped in the middle of its work."""
        return next((call.text for call in reversed(self.trace.main) if call.text or not call.uses), "")

    def outcome(self) -> str:
        """How it went for the subject. Raises `Failure` or `Halt` where the instrument was at fault."""
        title, trace = self.driver.title, self.trace
        if trace.ending:
            return self.driver.outcome(trace)
        if self.out_of_turns:
            return "turn_limit"
        if self.output.status is not None:
            said = self.output.stderr.decode(errors="replace").strip()[-500:]
            cause = "agent_crashed" if trace.calls else "agent_start"
            raise Failure(cause, f"{title} ended with status {self.output.status} and no result. {said}".strip())
        if trace.error:
            raise Failure("provider_error", f"{title} ran out of time while its provider failed ({trace.error}).")
        if not trace.calls:
            raise Failure("timeout", f"{title} had no reply from its model in the time allowed.")
        return "timeout"


async def run_cli(driver: Driver, launch: Launch, job: Job, watch: Callable[[Trace], bool] | None = None) -> Session:
    """`watch` is shown the session so far every few seconds, and stops it by returning true."""
    workspace = job.workspace
    start = driver.start(launch, workspace.locate(HOME))
    env = dict(start.env)
    if launch.rights != "container":
        env |= {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
    for secret in filter(None, [launch.key, *(value for name, value in env.items() if name.endswith("_TOKEN"))]):
        # To scrub a stand-in such as "ollama" would change answers, and only a shell could print it.
        if len(secret) >= SHORTEST_KEY or launch.rights in ("host", "container"):
            workspace.secrets.add("key", secret)

    files = [File(name, text.encode()) for name, text in start.files.items()]
    files += (replace(file, path=f"skills/{skill.name}/{file.path}") for skill in launch.skills for file in skill.files)
    await workspace.run(f"rm -rf {HOME}; mkdir -p {HOME}/skills", user=job.user)
    await workspace.put(HOME, files, job.user)
    steps = [["cd", "--", launch.folder], *start.before, ["exec", launch.program, *start.arguments]]
    command = " && ".join(shlex.join(step) + " </dev/null" * (step is not steps[-1]) for step in steps)
    running = asyncio.ensure_future(
        workspace.run(
            command, timeout=job.timeout, stdin=start.stdin.encode(), env=env, user=job.user, limit=MAX_STREAM
        )
    )
    stopped = out_of_turns = False
    try:
        while watch and not (await asyncio.wait([running], timeout=WATCH_SECONDS))[0]:
            trace = _read(driver, await _logs(driver, job))
            stopped |= watch(trace)
            out_of_turns |= bool(launch.max_turns and len(trace.main) > launch.max_turns)
            if stopped or out_of_turns:
                await workspace.settle()
        output = await running
    finally:
        running.cancel()
    logs = await _logs(driver, job)
    return Session(driver, _read(driver, logs, output.stdout), output, logs, stopped, out_of_turns)


async def _logs(driver: Driver, job: Job) -> tuple[File, ...]:
    """The main conversation's comes first."""
    files = await job.workspace.get(f"{HOME}/{driver.logs}", MAX_LOGS)
    logs = (file for file in files if file.path.endswith(".jsonl"))
    return tuple(sorted(logs, key=lambda file: (file.path.count("/"), file.path)))


def _read(driver: Driver, logs: tuple[File, ...], stream: bytes = b"") -> Trace:
    trace = driver.trace()
    for data in (*(log.data for log in logs), stream):
        trace.read(data.splitlines())
    return trace
