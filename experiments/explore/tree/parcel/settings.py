"""Settings of a small job queue. This tree is model-written, as something to explore."""

import os

DEFAULTS = {"workers": 4, "attempts": 5, "lease_seconds": 30}


def load(overrides):
    values = DEFAULTS | overrides
    for name in DEFAULTS:
        if text := os.environ.get(f"PARCEL_{name.upper()}"):
            values[name] = int(text)
    values["workers"] = clamp_workers(values["workers"])
    return values


def clamp_workers(count):
    ceiling = 4 * (os.cpu_count() or 1)
    return max(1, min(count, ceiling))
