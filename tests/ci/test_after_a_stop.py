"""Figures beside the verdict, after an early stop."""

import csv
import json

from dokimi.judges._figures import delta_of, length_adjusted
from dokimi.report.folder import read_run
from support import world


def test_no_interval_forgets_the_looks(here, dokimi, provider):
    provider.script = lambda request: world.script(request) + "." * (len(str(request)) * world.asked(request) % 7)
    done = here(*world.write(dokimi, 200), *provider.model(), "stop=sequential", "out=a")
    run = read_run(done.out)
    (c,), fixed = run.result.comparisons, run.result.model_copy(update={"looks": None})
    assert delta_of(run.records, c, lambda record: record.score, run.result).ci == c.ci
    assert delta_of(run.records, c, lambda record: record.score, fixed).ci[0] > c.ci[0]
    looked, plain = ([*length_adjusted(result, run.records)][-1].rows[0][-1].ci for result in (run.result, fixed))
    assert looked[0] < plain[0]

    here("audit", "a", "--sample", "200")
    with (done.out / "sample.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [f"{row['id']},{100 * (row['reference'] in row['answer'])}" for row in csv.DictReader(file)]
    here("audit", "a", "--scores", dokimi.write("scores.csv", "\n".join(["id,score", *rows])))
    corrected = json.loads((done.out / "corrected.json").read_text())["tables"][0]["rows"][0][-1]
    assert corrected["value"] == c.delta and corrected["ci"][0] <= c.ci[0]


def test_a_sweeps_plan_counts_the_calls_that_its_stricter_stop_needs(here, dokimi, provider):
    words = [*world.write(dokimi, 200), *provider.model(), "stop=sequential"]
    here(*words)
    sweep = ["-m", *words, "model.name=subject,b,c,d,e,f,g,h", "gate.min_score=80"]
    assert "model.name=subject 0 " not in here("plan", *sweep).text
