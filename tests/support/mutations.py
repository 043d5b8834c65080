"""Strategies that spoil good data at one place."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

ODD = [
    *(None, True, 0, -1, 2**63 - 1, 10**30, 10**400, 1.5, 1e308, float("nan"), float("inf")),
    *(
        "",
        " ",
        "\0",
        "a\0b",
        "\ud83d",
        "..",
        "/nowhere",
        "~nobody-at-all",
        "x" * 300,
        "9" * 5000,
        "²",
        "${",
        "'",
        "(",
        "a\nb",
    ),
    *([], [None], [[]], [{}], ["a", 1], {}, {"a": None}, {1: 2}, {"\ud83d": 1}, {"\0": "\0"}),
]
TEXTS = st.text(st.characters(exclude_characters="/\\"), max_size=8)
VALUES = st.sampled_from(ODD) | st.recursive(
    st.none() | st.integers() | st.floats() | TEXTS,
    lambda children: st.lists(children, max_size=2) | st.dictionaries(TEXTS, children, max_size=2),
    max_leaves=3,
)
GONE = object()
_SYNTAX = [*(bytes([byte]) for byte in b"\0\xff\t\r\n\"',:[]{}*&#"), b"\\ud83d", b"!!set ", b"!!bool ", b"? ", b"<<: "]


def fuzz(examples):
    """The same examples each time. DOKIMI_TEST_FUZZ=50 tries fifty times as many, and new ones."""
    times = int(os.environ.get("DOKIMI_TEST_FUZZ", 1))
    return settings(
        max_examples=examples * times,
        derandomize=times == 1,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def places(data, here=()):
    yield here
    for key, child in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield from places(child, (*here, key))


def put(data, place, value):
    if not place:
        return None if value is GONE else value
    copy = data.copy()
    if len(place) == 1 and value is GONE:
        del copy[place[0]]
    else:
        copy[place[0]] = put(data[place[0]], place[1:], value)
    return copy


def with_odd_value(data):
    return st.builds(put, st.just(data), st.sampled_from(list(places(data))), VALUES | st.just(GONE))


def with_odd_bytes(good):
    """Some bytes are put in, taken out or replaced, or the end is cut off."""
    return st.builds(
        lambda at, new, cut: good[:at] + new + good[at + cut :],
        st.integers(0, len(good)),
        st.sampled_from(_SYNTAX) | st.binary(max_size=4),
        st.sampled_from([0, 1, 5, len(good)]),
    )
