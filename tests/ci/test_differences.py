import runpy

from support.command import ROOT

simulation = runpy.run_path(str(ROOT / "benchmarks/sweep_error_rates.py"))


def test_equal_effects_on_unequal_models_are_seldom_called_different():
    _, unequal_models, unequal_effects = simulation["CASES"].values()
    assert simulation["rate"](unequal_models, 60, 200) <= 0.06
    assert simulation["rate"](unequal_effects, 200, 20) >= 0.9
