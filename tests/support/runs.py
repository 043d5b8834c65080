"""Finished runs made by hand, for whatever reads results."""

from collections import Counter

from dokimi.core.chat import Usage
from dokimi.core.record import Attempt, Grade, Missing, Record
from dokimi.core.result import ArmResult, Comparison, Receipt, Result, Run, Source, Spend


def record(item, arm, score, trial=0, text=None, tokens=100, cost=0.001, **fields):
    """A graded cell, or a missing one where the score is None."""
    cell = Record(item, arm, trial, f"Which port does {item} use?", "Port 7000.")
    if score is None:
        cell.missing = Missing("provider_error", "HTTP 503 from the provider")
    else:
        cell.attempt = Attempt(text or f"{arm} on {item}", usage=Usage(1, tokens, 20, cost_usd=cost, served=("m-1",)))
        cell.grade = Grade(score, {"correctness": score}, reason="Compared the ports.")
    for name, value in fields.items():
        setattr(cell, name, value)
    return cell


def records(baseline, skill):
    return [
        record(f"q{n}", arm, score, tokens=tokens, cost=tokens / 100_000)
        for n, scores in enumerate(zip(baseline, skill, strict=True))
        for arm, score, tokens in zip(("baseline", "skill"), scores, (100, 500), strict=True)
    ]


def comparison(**fields):
    usual = {"arm": "skill", "against": "baseline", "model": "tiny-model", "n": 10, "delta": 50.0, "ci": (12.3, 81.2)}
    usual |= {"p": 0.031, "p_adjusted": 0.031, "verdict": "helps", "arm_mean": 80.0, "against_mean": 30.0}
    return Comparison(**usual | {"wins": 6, "losses": 1, "ties": 3} | fields)


def _arm(cells):
    scores = [cell.score for cell in cells if cell.grade]
    usage = sum((cell.attempt.usage for cell in cells if cell.attempt), Usage())
    return ArmResult(
        mean=sum(scores) / len(scores) if scores else None,
        cells=len(cells),
        scored=len(scores),
        missing=len(cells) - len(scores),
        subject="tiny-model",
        harness="chat",
        causes=Counter(cell.missing.cause for cell in cells if cell.missing),
        answering=Spend(
            calls=usage.calls, input_tokens=usage.input, output_tokens=usage.output, cost_usd=usage.cost_usd
        ),
    )


def run(cells=None, config=None, evidence=None, **fields):
    """The arms are summed up from the cells; the comparisons are as given."""
    cells = cells or records([100] * 3 + [0] * 7, [0] + [100] * 8 + [0])
    names = dict.fromkeys(cell.arm for cell in cells)
    usual = {
        "name": "ports",
        "created": "2027-01-02T10:00:00Z",
        "seconds": 1.5,
        "design": "paired",
        "suite": "questions",
        "judge": "checks",
        "items": len({cell.item for cell in cells}),
        "trials": 1,
        "seed": 0,
        "alpha": 0.05,
        "margin": 5,
        "correction": "holm",
        "arms": {name: _arm([cell for cell in cells if cell.arm == name]) for name in names},
        "comparisons": [comparison()],
        "receipt": Receipt(
            sources=[Source(role="suite", path="questions.json", sha256="ab" * 32)],
            served={"model": ["m-1"]},
            versions={"dokimi": "0.1.0"},
        ),
    }
    return Run(Result(**usual | fields), cells, config or {"name": "ports"}, (evidence or {}).__getitem__)
