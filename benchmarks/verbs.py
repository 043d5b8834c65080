"""Each verb and track on a small and a large input, from the command line and from Python.

    uv run python -m benchmarks.verbs --provider sim_provider.py [WORD ...]

Each is timed in an empty folder with an empty environment. Python's time is for the call, after `import dokimi`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs
from benchmarks.contestants import DOKIMI
from benchmarks.provider import add_provider, serving

MODEL = "model=endpoint model.name=subject model.base_url={url}"
JUDGE = "judge=llm model@judge.model=endpoint judge.model.name=judge judge.model.base_url={url}"
SKILL = f"{{}} +arms.skill=skill:codes {MODEL}"
JUDGED = f"{SKILL} {JUDGE} out=out"
_CALL = """
import sys, time, dokimi
started = time.perf_counter()
getattr(dokimi, sys.argv[1])(*sys.argv[2:])
print(time.perf_counter() - started)
"""


@dataclass(frozen=True)
class Chore:
    title: str
    command: str
    """`{}` stands for the words that `make` returns."""
    make: Callable[[Path, int], inputs.Words] = inputs.questions
    sizes: tuple[int, ...] = (20, 5000)
    unit: str = "questions"
    first: str = ""
    """A command that is not timed."""
    call: str = ""
    """The function that does the same from Python."""
    status: int = 0


CHORES = [
    Chore("`--help`", "--help", sizes=(1,), unit=""),
    Chore("A config error", "{} judge=sonet", sizes=(1,), unit="", status=2),
    Chore("`init`", "init codes", sizes=(1,), unit=""),
    Chore("`plan`", f"plan {SKILL} {JUDGE}", call="plan"),
    Chore("Questions, `checks`", SKILL, call="evaluate"),
    Chore("Questions, judged, all from the store", JUDGED, first=JUDGED, call="evaluate"),
    Chore("Questions, `stop=sequential`", f"{SKILL} stop=sequential", sizes=(100, 5000), call="evaluate"),
    Chore("Questions, `skill-agent`", f"{{}} +arms.skill=skill-agent:codes {MODEL}", call="evaluate"),
    Chore("A sweep of three models", f"-m {SKILL.replace('=subject', '=a,b,c')}", sizes=(20, 2000)),
    Chore(
        "200 questions, `docs`",
        f"{{}} +arms.docs=docs:repo/docs {MODEL}",
        lambda folder, count: inputs.pages(folder, count) and inputs.questions(folder, 200),
        (10, 2000),
        "pages",
        call="evaluate",
    ),
    Chore("Skill selection", f"{{}} {MODEL}", inputs.triggers, (30, 3000), "queries", call="evaluate"),
    Chore("Tasks in Docker, `oracle`", "{}", inputs.tasks, (2, 50), "tasks", call="evaluate"),
    Chore("Exploration, `oracle`", "{}", inputs.exploration, (10, 1000), "tasks", call="evaluate"),
    Chore("Docs health", "suite=docs suite.path=repo/docs", inputs.pages, (10, 2000), "pages", call="evaluate"),
    Chore("`repo validate`", "repo validate {}", inputs.pages, (10, 2000), "paths"),
    Chore("`novelty`", f"novelty {{}} {MODEL}", inputs.atoms, (20, 500), "atoms"),
    Chore("`scan`", "scan {}", inputs.catalog, (5, 500), "skills"),
    Chore("`coverage`", "coverage {}", inputs.catalog, (5, 500), "skills"),
    Chore("`triggers`", "triggers {} --out set.json", inputs.catalog, (5, 500), "skills"),
    Chore("`trace`", "trace {}", inputs.trace, (20, 10_000), "turns"),
    Chore("`audit`", "audit out", first=JUDGED),
    Chore("`verify`", "verify out", first=JUDGED),
    Chore("`compare`", "compare out out", first=JUDGED),
    Chore("`report`", "report out", first=JUDGED),
    Chore("`export`", "export out", first=JUDGED, call="load"),
]


def seconds(chore: Chore, size: int, url: str, python: bool) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        given = " ".join(chore.make(Path(scratch), size))
        environment = {"HOME": scratch, "PATH": os.defpath, "DOCKER_HOST": os.environ.get("DOCKER_HOST", "")}

        def run(program: list[str], command: str, status: int = 0) -> str:
            words = [word for word in command.format(given, url=url).split() if not (python and word == chore.call)]
            done = subprocess.run([*program, *words], cwd=scratch, env=environment, capture_output=True, text=True)
            if done.returncode != status:
                sys.exit(f"{chore.title} failed:\n{done.stdout}{done.stderr}")
            return done.stdout

        if chore.first:
            run([DOKIMI], chore.first)
        if python:
            command = "out" if chore.call == "load" else chore.command
            return float(run([sys.executable, "-c", _CALL, chore.call], command))
        started = time.perf_counter()
        run([DOKIMI], chore.command, chore.status)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the rows whose title holds one of these")
    add_provider(parser)
    options = parser.parse_args()
    print("| What | Small and large | Command, s | Python, s |\n|---|---|--:|--:|")
    with serving(options.provider) as url:
        for chore in CHORES:
            if not options.words or any(word in chore.title for word in options.words):
                sizes = f"{' and '.join(f'{size:,}' for size in chore.sizes)} {chore.unit}" if chore.unit else ""
                times = (
                    " and ".join(f"{seconds(chore, size, url, python):.2f}" for size in chore.sizes if wanted)
                    for python, wanted in ((False, True), (True, chore.call))
                )
                print(f"| {chore.title} | {sizes} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
