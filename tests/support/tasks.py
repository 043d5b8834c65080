"""Small tasks in each format, and a way to run them in this process."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

from dokimi.run.session import open_session
from support.containers import IMAGE

CHECK = 'if [ "$(cat /app/port 2>/dev/null)" = 7431 ]; then r=1; else r=0; fi; echo $r > /logs/verifier/reward.txt\n'
SOLVE = "echo 7431 > /app/port\n"
SKILL = "---\nname: kiwi\ndescription: Use for ports.\n---\nThe port is 7431.\n"


def write(folder, files):
    """Text as it is, anything else as JSON. None stands for no file."""
    for name, content in files.items():
        if content is not None:
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return Path(folder)


def harbor(folder, toml="", environment="", files=None, check=CHECK, solve=SOLVE):
    """A task that is passed by writing 7431 to /app/port."""
    files = files or {}
    image = "" if "environment/Dockerfile" in files else f'docker_image = "{IMAGE}"'
    usual = {
        "task.toml": f'{toml}\n[environment]\n{image}\nworkdir = "/app"\n{environment}\n',
        "instruction.md": "Write the port to /app/port.",
        "tests/test.sh": check,
        "solution/solve.sh": solve,
    }
    return write(folder, usual | files)


def floom(folder, command="sh agent.sh {output_path}", files=None):
    definition = {
        "id": "kiwi.port",
        "skill": "kiwi",
        "expected_output": "output/result.json",
        "verifier": "python3 verifier.py output/result.json",
        "agent_command": {"baseline": command, "with_skill": command},
    }
    usual = {
        "eval.json": definition,
        "task.md": "Write the port as JSON.",
        "input/notes.txt": "notes",
        "expected.json": {"port": 7431, "mark": "TEAL-92"},
        "verifier.py": "import json, os, sys\nwant = json.load(open('expected.json'))\n"
        "sys.exit(not os.path.exists(sys.argv[1]) or json.load(open(sys.argv[1]))['port'] != want['port'])\n",
        "agent.sh": 'port=$(grep -o 7431 "$FLOOM_SKILL_PATH/SKILL.md"); echo "{\\"port\\": ${port:-0}}" > "$1"\n',
    }
    return write(folder, usual | (files or {}))


def omk(folder, files=None, **fields):
    sample = {"sampleId": "one", "input": {"inputKind": "text", "text": "Set the port."}}
    definition = {
        "schemaVersion": "omk.local-task/v1",
        "taskId": "port",
        "trust": "trusted-local",
        "samples": {"schemaVersion": "omk.eval-sample-set/v3", "samples": [sample]},
        "snapshot": {"root": "snapshot", "files": ["port.json"]},
        "artifacts": {"files": ["port.json"], "maxBytes": 1000},
        "variants": {"control": "control.md", "treatment": "treatment.md"},
        "execution": {"runtimeKind": "fixture", "script": "fixture.mjs", "timeoutMs": 20000},
        "acceptance": {"root": "acceptance", "files": ["verify.mjs"], "entrypoint": "verify.mjs", "timeoutMs": 20000},
    }
    usual = {
        "task.yaml": definition | fields,
        "snapshot/port.json": "0",
        "control.md": "80",
        "treatment.md": "7431",
        "fixture.mjs": "import fs from 'node:fs';\n"
        "fs.writeFileSync('port.json', JSON.parse(fs.readFileSync(0, 'utf8')).knowledge);\n",
        "acceptance/verify.mjs": "import fs from 'node:fs';\n"
        "const passed = JSON.parse(fs.readFileSync('port.json', 'utf8')) === 7431;\n"
        "const checks = [{checkId: JSON.parse(fs.readFileSync(0, 'utf8')).sampleId, passed, detail: 'port'}];\n"
        "console.log(JSON.stringify({schemaVersion: 'omk.local-task-acceptance/v1', passed, checks}));\n",
    }
    return write(folder, usual | (files or {}))


def run_plan(plan):
    """The finished run, with its evidence read before the store closes."""

    async def execute():
        async with open_session(plan.experiment) as session:
            run = await session.run(plan)
            parts = (part for record in run.records for part in (record.attempt, record.grade) if part)
            return replace(run, recall={key: run.recall(key) for part in parts for key in part.files.values()}.get)

    return asyncio.run(execute())
