"""A first manifest for a user's skill. Nothing that exists is overwritten."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from dokimi.config.build import load
from dokimi.config.sources import SHIPPED, shown
from dokimi.content.skill import read_skill
from dokimi.core.errors import BadInput
from dokimi.core.files import MANIFEST_NAME
from dokimi.run.plan import make_plan

# For each key: a small model to measure, and a stronger one to judge.
_MODELS = {
    "ANTHROPIC_API_KEY": ("haiku", "sonnet"),
    "OPENAI_API_KEY": ("litellm:openai/gpt-6-luna", "gpt"),
    "GEMINI_API_KEY": ("litellm:gemini/gemini-3.5-flash-lite", "gemini"),
}
_QUESTIONS = ("evals/evals.json", "evals/questions.json", "questions.json")
_EXAMPLE = {
    "id": "default-port",
    "prompt": "Which port does the server listen on?",
    "expected_output": "7431",
    "checks": {"must_include": ["7431"]},
}
_MANIFEST = """\
# yaml-language-server: $schema={schema}
# Paths are relative to this file. `dokimi plan` on it shows what a run would do and cost.
description: {description}
suite:
  path: {questions}
arms:
  skill: "skill:."
  # placebo: placebo  # unrelated text of the skill's length: does it just add tokens?
model: {model}
{judge}
"""


def scaffold_manifest(path: Path) -> Iterator[str]:
    """Write the files, and say what was written and what to do next."""
    skill = read_skill(path).skill
    folder = (path if path.is_dir() else path.parent).resolve()
    manifest = folder / MANIFEST_NAME
    if manifest.exists():
        raise BadInput(manifest, "this manifest exists already. Edit it, or delete it to start again.")
    questions = next((name for name in _QUESTIONS if (folder / name).is_file()), None)
    available = [models for key, models in _MODELS.items() if os.environ.get(key)]
    # The judge comes from another family where there is one, since judges favour their own family's text.
    model, judge = (available[0][0], f"judge: {available[-1][1]}") if available else ("local", "# judge: sonnet")
    text = _MANIFEST.format(
        schema=(SHIPPED / "schemas/experiment.json").as_uri(),
        description=json.dumps(f"Does the skill {skill.name} help?".replace("${", r"\${")),
        questions=questions or _QUESTIONS[0],
        model=model,
        judge=judge,
    )
    _write(manifest, text)
    yield f"Wrote {shown(manifest)}."
    if not available:
        yield f"None of {', '.join(_MODELS)} is set, so it uses the small embedded model and deterministic checks."
    if questions is None:
        _write(folder / _QUESTIONS[0], json.dumps({"skill_name": skill.name, "evals": []}, indent=2) + "\n")
        yield f'To fill in: add 20 or more questions to "evals" in {shown(folder / _QUESTIONS[0])}, each like'
        yield f"  {json.dumps(_EXAMPLE)}"
    else:
        try:
            make_plan(load([manifest]))
        except BadInput as error:
            yield f"To fill in: {error}"
    yield f"Then run: dokimi {shlex.quote(shown(manifest))}"


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(path, f"this cannot be written ({error.strerror}). Check the folder's permissions.") from error
