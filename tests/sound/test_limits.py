"""Input past a limit of docs/limits.md is refused, in a process with little memory and little CPU time."""

import json
import subprocess
import sys

import pytest
from aiohttp import web

from dokimi.core.files import MIB
from support import world
from support.command import ROOT
from support.samples import SAMPLES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

CAPPED = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (768 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from support.samples import SAMPLES
for sample, path in json.loads(sys.argv[1]):
    try:
        SAMPLES[sample].read(Path(path))
        print("read", flush=True)
    except Exception as error:
        print(type(error).__name__, error, flush=True)
"""


def doubling(first, line, count):
    return f"a0: {first}\n" + "".join(
        f"a{n + 1}: {line.replace('M', str(n + 1)).replace('N', str(n))}\n" for n in range(count)
    )


def nested(depth):
    return "[" * depth + "]" * depth


def checking(pattern):
    return json.dumps([{"question": "A?", "checks": {"regex": [pattern]}}])


BOMB = doubling("&a0 [x]", "&aM [*aN, *aN]", 40)
DEEP = "nested more than 64 deep"
# A number stands for a sparse file of that size.
CASES = {
    "large JSON": ("questions", lambda: 64 * MIB + 1, "the limit is 64 MiB"),
    "large YAML": ("scenarios", lambda: 16 * MIB + 1, "the limit is 16 MiB"),
    "large TOML": ("harbor", lambda: MIB + 1, "the limit is 1 MiB"),
    "large manifest": ("manifest", lambda: MIB + 1, "the limit is 1 MiB"),
    "large skill": ("skill", lambda: 64 * MIB + 1, "the limit is 64 MiB"),
    "large trace": ("claude trace", lambda: 1024 * MIB + 1, "the limit is 1024 MiB"),
    "large frontmatter": ("skill", lambda: f"---\na: [{'1,' * MIB}]\n---\n", "100,000 characters"),
    "JSON values": ("questions", lambda: f"[{'[],' * 3_000_000}[]]", "5,000,000 values"),
    "JSON lines": ("question lines", lambda: "{}\n" * 3_000_000, "5,000,000 values"),
    "YAML values": ("scenarios", lambda: "- 1\n" * 1_100_000, "1,000,000 values"),
    "manifest values": ("manifest", lambda: f"a: [{'1,' * 6000}]", "5,000 values"),
    "cells of a sheet": ("sheet", lambda: "," * 6_000_000, "5,000,000 values"),
    "columns": ("sheet", lambda: "question" + "," * 20_000, "16,384 columns"),
    "JSON just too deep": ("questions", lambda: nested(65), DEEP),
    "deep JSON": ("questions", lambda: nested(MIB), DEEP),
    "deep YAML": ("scenarios", lambda: nested(MIB), DEEP),
    "deep aliases": ("scenarios", lambda: doubling("&a0 [x]", f"&aM {'[' * 50}*aN{']' * 50}", 30), DEEP),
    "deep TOML": ("harbor", lambda: f"a = {nested(100_000)}", DEEP),
    "dotted TOML": ("harbor", lambda: "a." * 100_000 + "a = 1", DEEP),
    "deep frontmatter": ("profile", lambda: f"---\n{nested(10_000)}\n---\nA", DEEP),
    "alias bomb": ("scenarios", lambda: BOMB, "aliases expand"),
    "aliased text": ("scenarios", lambda: f"- &a {'x' * MIB}\n" + "- *a\n" * 20_000, "aliases expand"),
    "small alias bomb": ("manifest", lambda: doubling("&a0 [x]", "&aM [*aN, *aN]", 13), "5,000 values"),
    "reference bomb": ("manifest", lambda: doubling("x", "${aN}${.aN}", 40), "5,000 values"),
    "chain of references": ("manifest", lambda: doubling("x", "${aN}", 500), "16 references"),
    "repeats": ("questions", lambda: checking("(a{9999}){9999}"), "100,000 repeats"),
    "long pattern": ("questions", lambda: checking("a|" * MIB), "10,000 characters"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    files = []
    for sample, make, _ in CASES.values():
        path, content = SAMPLES[sample].lay_out(tmp_path_factory.mktemp("case")), make()
        with path.open("w") as file:
            file.truncate(content) if isinstance(content, int) else file.write(content)
        files.append((sample, str(path)))
    env = {"PYTHONPATH": str(ROOT / "tests"), "HOME": str(path.parent), "OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps(files)], env=env, cwd=path.parent, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return dict(zip(CASES, ended.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_limit_is_refused(messages, case):
    assert messages[case].startswith("BadInput") and CASES[case][2] in messages[case]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["trials=1000", "+arms.b=caveman"], "the limit is 2,000,000"),
        (["-m", "trials=1000", "seed=1,2"], "2,000,000 cells in all"),
        (["-m", "seed=range(0,1000000000000)"], "1,000 jobs"),
    ],
)
def test_too_large_a_matrix_is_refused(dokimi, provider, limit, words, said):
    limit(AS=768 * MIB, CPU=60)
    assert said in dokimi.run(*world.write(dokimi, 900), *provider.model(), *words, status=2).text
    assert not provider.requests


def test_an_enormous_reply_is_a_missing_cell(dokimi, provider, limit):
    async def endless():
        while True:
            yield b" " * MIB

    provider.script = lambda request: web.Response(body=endless())
    limit(AS=1024 * MIB, CPU=60)
    finished = dokimi.run(*world.write(dokimi, 1), *provider.model(), status=3)
    assert [cell["missing"]["cause"] for cell in finished.cells] == ["reply_too_large"] * 2
    assert len(provider.requests) == 2
