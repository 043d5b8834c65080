"""When to try again."""

import random

BASE, LONGEST = 0.5, 300


def delay(attempts):
    ceiling = min(LONGEST, BASE * 2**attempts)
    return random.uniform(0, ceiling)
