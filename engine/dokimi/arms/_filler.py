"""Prose of any length that is about nothing technical and asks for nothing."""

from itertools import cycle, islice
from random import Random

_WHEN = (
    "In early spring", "By late summer", "After heavy rain", "On calm evenings", "At dawn", "Through the winter",
    "Toward autumn", "On misty mornings", "In a dry year", "Before the first frost", "Around midday", "At dusk",
)  # fmt: skip
_WHAT = (
    "the old willows", "tall reeds", "the birch woods", "wild roses", "the barley fields", "mossy boulders",
    "the apple orchards", "low hedges", "clumps of heather", "the hay meadows", "ferns", "the chalk cliffs",
)  # fmt: skip
_HOW = (
    "look pale", "turn golden", "stand quietly", "catch the sun", "lie in shade", "glisten with dew",
    "seem darker", "shelter finches", "smell of earth", "fade to grey", "draw the bees", "hide a few hares",
)  # fmt: skip
_WHERE = (
    "along the river", "beside the mill pond", "above the village", "near the coast", "below the ridge",
    "across the valley", "beyond the footpath", "on the far hillside", "around the lake", "behind the farm",
)  # fmt: skip


def prose(length: int, seed: str) -> str:
    """Exactly `length` characters, the same for the same seed. Sentences vary, since models copy a repeated one."""
    random = Random(seed)
    sentences, size = [], 0
    while size < length:
        when, what, how, where = (words[int(random.random() * len(words))] for words in (_WHEN, _WHAT, _HOW, _WHERE))
        sentences.append(f"{when}, {what} {how} {where}. ")
        size += len(sentences[-1])
    return "".join(sentences)[: length - 1] + "." if length else ""


def slug(length: int, number: int) -> str:
    """A name that is valid for a skill or a file, and differs for each number."""
    suffix = str(number or "")
    stem = "".join(islice(cycle("woods-and-meadows-by-the-river-"), max(length - len(suffix), 0)))
    return (stem[:-1] + "s" if stem.endswith("-") else stem) + suffix
