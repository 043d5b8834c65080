from benchmarks.simulations import sweeps as sim


def test_equal_effects_on_unequal_models_are_seldom_called_different():
    _, unequal_models, unequal_effects = sim.CASES.values()
    assert sim.rate(unequal_models, 60, 200) <= 0.06
    assert sim.rate(unequal_effects, 200, 20) >= 0.9
