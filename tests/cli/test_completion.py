import shutil
import subprocess

import pytest

from dokimi.cli.complete import candidates
from dokimi.cli.reference import generate
from dokimi.config.sources import SHIPPED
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
        ("dokimi scan --js", ["--json"]),
        ("dokimi suite.path=que", []),
        ("dokimi model=nonsense model.", []),
    ],
)
def test_what_may_follow(line, expected):
    assert sorted(candidates(line)) == sorted(expected)


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
def test_bash_completes_after_an_equals_sign(dokimi):
    script = f"""eval "$({COMMAND} completion bash)"; COMP_LINE='dokimi model=hai'; COMP_POINT=16
    _dokimi {COMMAND}; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], env=dokimi.env, cwd=dokimi.folder, text=True) == "haiku\n"


def test_the_references_and_schemas_have_not_drifted():
    stale = [path for path, text in generate().items() if (SHIPPED / path).read_text(encoding="utf-8") != text]
    assert not stale, "run: uv run python -m dokimi.cli.reference"
