import os
import select
import shutil
import subprocess

import pytest

from dokimi.cli.complete import candidates
from support.command import COMMAND


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dokimi pla", ["plan"]),
        ("dokimi +experiment=onetbb_sk", ["+experiment=onetbb_skill"]),
        ("dokimi plan model=ha", ["model=haiku"]),
        ("dokimi tri", ["trials=", "triggers"]),
        ("dokimi budget.", ["budget.calls=", "budget.usd="]),
        ("dokimi stop=s", ["stop=sequential"]),
        ("dokimi model=endpoint model.base", ["model.base_url="]),
        ("dokimi judge=sonnet judge.model=op", ["judge.model=opus"]),
        ("dokimi +arms.mine=plac", ["+arms.mine=placebo"]),
        ("dokimi optimize measure --split p", ["pr_val", "probe"]),
        ("dokimi optimize sta", ["status"]),
        ("dokimi completion z", ["zsh"]),
        ("dokimi repo r", ["reach"]),
        ("dokimi scan --js", ["--json"]),
        ("dokimi suite.path=que", []),
        ("dokimi model=nonsense model.", []),
    ],
)
def test_what_may_follow(line, expected):
    assert sorted(candidates(line)) == sorted(expected)


SHELLS = {
    "bash": ("--norc", 'eval "$(dokimi completion bash)"'),
    "zsh": ("-f", 'eval "$(dokimi completion zsh)"'),
    "fish": ("-N", "dokimi completion fish | source"),
}
TYPED = {
    "model=hai": "model=haiku",
    "budget.u\t5": "budget.usd=5",
    "+arms.s=skill:th\tx": "+arms.s=skill:the-skill/x",
    "optimize measure --split t": "optimize measure --split test",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_what_is_typed(dokimi, shell):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    dokimi.write("the-skill/SKILL.md", "")
    # The real command completes, and any other use of it is logged.
    log = f'#!/bin/sh\n[ "$1" = completion ] && exec "{COMMAND}" "$@"\necho "$*" >> log\n'
    dokimi.write("bin/dokimi", log).chmod(0o755)
    env = dokimi.env | {"PATH": f"{dokimi.folder / 'bin'}:{os.environ['PATH']}", "TERM": "xterm"}
    option, setup = SHELLS[shell]
    keyboard, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(
        [shell, option], cwd=dokimi.folder, env=env, preexec_fn=lambda: os.login_tty(0), **streams
    )
    lines = [setup, *(f"dokimi {keys}" + "\t" * ("\t" not in keys) for keys in TYPED), "exit"]
    try:
        assert select.select([keyboard], [], [], 60)[0], "there is no prompt"
        os.write(keyboard, "".join(f"{line}\n" for line in lines).encode())
        for _ in range(2000):
            if process.poll() is not None:
                break
            if select.select([keyboard], [], [], 0.1)[0]:
                os.read(keyboard, 1 << 16)
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)
    assert (dokimi.folder / "log").read_text().splitlines() == list(TYPED.values())
