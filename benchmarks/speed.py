"""Dokimi and its peers side by side on a simulated provider: the tables of docs/benchmarks.md.

    uv run python -m benchmarks.speed --provider sim_provider.py [--tasks FOLDER] [JOB ...]

Each run gets an empty folder, an empty environment, a dummy key and a fresh provider, which counts its requests.
Everything but the installation happens in a network namespace with loopback alone, which needs root.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.contestants import OURS, PEERS, Contestant, Job, dokimi, dokimi_tasks, harbor, install
from benchmarks.provider import add_provider, serving


@dataclass(frozen=True)
class Race:
    title: str
    questions: int
    contestants: Mapping[str, Contestant]
    concurrency: int | None = 64
    provider: tuple[str, ...] = ()
    repeats: int = 1
    """The median is reported."""
    browse: bool = False
    """Also time Chromium on the report."""


RACES = {
    "large": Race("1,000 questions, no latency, concurrency 64", 1000, OURS | PEERS, repeats=3),
    "small": Race("20 questions, no latency, concurrency 64", 20, OURS | PEERS, repeats=5),
    "limited": Race(
        "1,000 questions, 0.5 s a call, at most 48 in flight, default settings (the provider's limit: 41.7 s)",
        1000,
        OURS | PEERS,
        concurrency=None,
        provider=("--latency", "0.5", "--max-inflight", "48"),
    ),
    "10k": Race("10,000 questions, no latency, concurrency 64", 10_000, {"Dokimi": dokimi}),
    "100k": Race("100,000 questions, no latency, concurrency 64", 100_000, {"Dokimi": dokimi}, browse=True),
    "tasks": Race("Tasks with the oracle, four at a time", 0, {"Dokimi": dokimi_tasks, "Harbor": harbor}, 4),
}
LONG_SECONDS = 15
"""A run that takes longer than this is not repeated."""


@dataclass(frozen=True, order=True)
class Lap:
    seconds: float
    megabytes: float
    """The largest process's peak."""
    served: int
    refused: int
    note: str


def lap(options: argparse.Namespace, race: Race, contestant: Contestant, content: Path) -> Lap:
    with tempfile.TemporaryDirectory() as scratch, serving(options.provider, *race.provider) as url:
        command = contestant(Job(options.peers, Path(scratch), content, url, race.concurrency))
        environment = {
            **dict.fromkeys(("OPENAI_API_KEY", "SIM_API_KEY"), "dummy"),
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE", "SIM_BASE_URL"), url),
            **dict.fromkeys(("PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE"), "1"),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "HARBOR_TELEMETRY": "off",
            "DOCKER_HOST": os.environ.get("DOCKER_HOST", ""),
            "HOME": scratch,
            "PATH": os.defpath,
        }
        with (options.peers / f"{contestant.__name__}.log").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            timer = threading.Timer(options.timeout, process.kill)
            timer.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            timer.cancel()
        with urllib.request.urlopen(url.removesuffix("v1") + "stats") as reply:
            counts = json.load(reply)
        served, note = counts.get("served", 0), _outcome(Path(scratch), content)
        if seconds >= options.timeout:
            note = "stopped unfinished"
        elif served < 4 * race.questions or (not race.questions and status):
            note = f"unfinished, exit {os.waitstatus_to_exitcode(status)}"
        elif race.browse and shutil.which("chromium"):
            note += _browse(Path(scratch, "out/report.html"))
        return Lap(seconds, usage.ru_maxrss / 1024, served, counts.get("rate_limited", 0), note)


def _browse(page: Path) -> str:
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={page.parent}/browser"]
    started = time.perf_counter()
    subprocess.run(["chromium", *flags, f"--screenshot={page}.png", page.as_uri()], check=True, capture_output=True)
    seconds, megabytes = time.perf_counter() - started, page.stat().st_size / 1e6
    return f"; Chromium starts and draws the {megabytes:.1f} MB report in {seconds:.1f} s"


def _outcome(folder: Path, content: Path) -> str:
    """Speed counts only with the right result."""
    if rewards := [json.loads(path.read_text()) for path in folder.glob("jobs/*/*/verifier/reward.json")]:
        return f"{sum(reward['reward'] == 1 for reward in rewards)} passed"
    if not (folder / "out/result.json").exists():
        return ""
    arms = json.loads((folder / "out/result.json").read_text())["arms"]
    if not (content / "truth.json").exists():
        return f"{arms['baseline']['scored'] * (arms['baseline']['mean'] or 0) / 100:g} passed"
    truth = json.loads((content / "truth.json").read_text())
    right = all(abs(arms[name]["mean"] - mean) < 1e-9 for name, mean in truth.items())
    return "true scores" if right else "WRONG scores"


def run(options: argparse.Namespace, race: Race) -> None:
    print(f"\n### {race.title}\n")
    print("| Tool | Seconds | Times Dokimi's | Peak MiB | Served | Refused | Note |\n|---|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        content = Path(scratch) if race.questions else options.tasks.resolve()
        if race.questions:
            write = [sys.executable, options.provider, "content", scratch, "--questions", str(race.questions)]
            subprocess.run(write, check=True, stdout=subprocess.DEVNULL)
        ours = None
        for name, contestant in race.contestants.items():
            if options.alone and name not in OURS:
                continue
            laps = [lap(options, race, contestant, content)]
            while len(laps) < race.repeats and laps[0].seconds < LONG_SECONDS:
                laps.append(lap(options, race, contestant, content))
            one = sorted(laps)[len(laps) // 2]
            ours = ours or one.seconds
            refused = one.refused / max(one.served + one.refused, 1)
            figures = f"{one.seconds:.2f} | {one.seconds / ours:.1f} | {one.megabytes:.0f} | {one.served:,}"
            print(f"| {name} | {figures} | {refused:.1%} | {one.note} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(RACES)}; default: all")
    add_provider(parser)
    parser.add_argument("--tasks", type=Path, help="a folder of Harbor tasks, for the job `tasks`")
    parser.add_argument("--peers", type=Path, default=Path(tempfile.gettempdir(), "dokimi-peers"))
    parser.add_argument("--python", default="3.14", help="the peers' Python")
    parser.add_argument("--timeout", type=float, default=400, help="seconds after which a run is stopped")
    parser.add_argument("--alone", action="store_true", help="time Dokimi without the peers")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        options.peers.mkdir(parents=True, exist_ok=True)
        if not options.alone:
            install(options.peers.resolve(), options.python)
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv, "--isolated"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    options.peers = options.peers.resolve()
    for name in options.jobs or [name for name, race in RACES.items() if race.questions or options.tasks]:
        run(options, RACES[name])


if __name__ == "__main__":
    main()
