"""A full disk, a damaged file and one from a newer Dokimi: each gets a message, and nothing is lost."""

import json
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dokimi.core.errors import BadInput, Failure, Halt
from dokimi.report.folder import read_run
from dokimi.report.sweep import read_summary
from dokimi.run.store import Store
from dokimi.studies.optimize.state import State, load, store
from dokimi.studies.verify import verify
from support import world
from support.format1 import FIXTURES
from support.mutations import fuzz, put, with_odd_bytes, with_odd_value

READERS = {
    "run/result.json": lambda path: read_run(path.parent),
    "run/cells.jsonl": lambda path: read_run(path.parent),
    "run/config.yaml": lambda path: read_run(path.parent),
    "sweep/summary.json": lambda path: read_summary(path.parent),
    "campaign/state.json": lambda path: load(State, path),
}
VALUES = {f"key {n}": {"score": n, "text": "An answer. " * 20} for n in range(30)}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "old")


def test_a_disk_that_fills_up_costs_only_the_calls_in_flight(dokimi, provider, limit):
    words = [*world.write(dokimi), *provider.model(), "concurrency=1"]
    limit(FSIZE=200_000)
    stopped = dokimi.run(*words, status=3)
    assert "All that was stored is safe" in stopped.text and 2 < len(provider.requests) < 40
    limit()
    assert dokimi.run(*words).result["comparisons"][0]["delta"] == 50
    assert len(provider.requests) <= 41


def test_a_sweep_on_a_full_disk_is_one_message(dokimi, provider, limit):
    limit(FSIZE=100)
    stopped = dokimi.run("-m", *world.write(dokimi, 2), *provider.model("a,b"), status=3)
    assert "Free some space" in stopped.text and not provider.requests


def test_a_campaign_that_cannot_be_saved_stays_as_it_was(old):
    resource = pytest.importorskip("resource")
    before = {path: path.read_bytes() for path in (old / "campaign").iterdir()}
    state, limits = load(State, old / "campaign/state.json"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(Halt, match="What was stored is safe"):
            store(state, old / "campaign/state.json")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in (old / "campaign").iterdir()} == before


@pytest.fixture
def filled(tmp_path):
    with closing(Store(path := tmp_path / "store.db")) as opened:
        run = opened.begin_run()
        for key, value in VALUES.items():
            opened.put(key, run, value)
        return path, opened.keep(b"A log.")


def test_a_damaged_store_never_gives_a_wrong_value(filled):
    path, evidence = filled
    good = path.read_bytes()

    @fuzz(60)
    @given(
        st.sampled_from([at for at, byte in enumerate(good) if byte]), st.binary(min_size=1, max_size=4), st.booleans()
    )
    def damaged(at, new, cut):
        path.write_bytes(data := good[:at] + new + (b"" if cut else good[at + len(new) :]))
        try:
            with closing(Store(path)) as opened:
                opened.finished_runs()
                assert all(VALUES[key] == value for key, _, value in opened.newest(list(VALUES)))
                with suppress(Failure):
                    assert opened.recall(evidence) == b"A log."
        except BadInput as error:
            assert "store=" in str(error)
            assert path.read_bytes()[100:] == data[100:]

    damaged()


def test_a_changed_byte_costs_one_entry_and_is_mended(filled, caplog):
    path, evidence = filled
    path.write_bytes(path.read_bytes().replace(b'"score":17', b'"score":97').replace(b"A log.", b"A bog."))
    with closing(Store(path)) as opened:
        assert VALUES.keys() - {key for key, _, _ in opened.newest(list(VALUES))} == {"key 17"}
        assert "damaged" in caplog.text
        opened.put("key 17", 1, VALUES["key 17"])
        assert {key: value for key, _, value in opened.newest(list(VALUES))} == VALUES
        with pytest.raises(Failure, match="damaged"):
            opened.recall(evidence)
        assert opened.recall(opened.keep(b"A log.")) == b"A log."


def test_a_newer_store_is_not_touched(filled):
    path, _ = filled
    with closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(BadInput, match="format 2, from a newer Dokimi"):
        Store(path)
    assert {one: one.read_bytes() for one in path.parent.iterdir()} == {path: before}


@pytest.mark.parametrize("name", [name for name in READERS if name.endswith(".json")])
def test_a_newer_file_asks_for_an_upgrade(old, name):
    (old / name).write_text('{"format": 2}')
    with pytest.raises(BadInput, match=r"the format is 2, .* Upgrade Dokimi"):
        READERS[name](old / name)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("run/result.json", ["arms"], {}),
        ("run/result.json", ["comparisons", 0, "arm"], "other"),
        ("run/result.json", ["comparisons", 0, "ci"], [5, 1]),
        ("run/result.json", ["alpha"], 0),
        ("run/result.json", ["looks"], {"sizes": [6], "taken": 2, "items_planned": 6}),
        ("sweep/summary.json", ["jobs"], []),
        ("campaign/state.json", ["issues"], []),
        ("campaign/state.json", ["campaign", "splits"], {}),
    ],
)
def test_a_file_that_contradicts_itself_is_damaged(old, name, place, value):
    (old / name).write_text(json.dumps(put(json.loads((old / name).read_bytes()), place, value)))
    with pytest.raises(BadInput, match=f"{name}: the file is damaged"):
        READERS[name](old / name)


def test_cells_of_an_arm_that_the_result_lacks_are_damaged(old):
    cells = old / "run/cells.jsonl"
    cells.write_text(cells.read_text().replace('"arm":"skill"', '"arm":"other"', 1))
    with pytest.raises(BadInput, match=r"damaged .*'other', which is no arm"):
        read_run(old / "run")


def test_the_dashboard_leaves_out_runs_whose_arms_are_not_there(old, dokimi):
    for name, place, value in (
        ("run/result.json", ["arms"], {}),
        ("sweep/summary.json", ["comparisons", 0, "arm"], "x"),
    ):
        (old / name).write_text(json.dumps(put(json.loads((old / name).read_bytes()), place, value)))
    finished = dokimi("report", str(old))
    assert finished.status == 0 and finished.text.count("Left out") == finished.text.count("is damaged") == 2


def test_verify_reports_a_value_of_the_wrong_type(old):
    cells = old / "run/cells.jsonl"
    cells.write_text(cells.read_text().replace('"trial":0', '"trial":null', 1))
    assert "cannot be worked out" in verify(old / "run", content=False)["figures"][0]


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused_in_one_message(old, name):
    good = (old / name).read_bytes()
    spoiled = with_odd_bytes(good)
    if ".json" in name:
        first, _, rest = good.partition(b"\n") if name.endswith("l") else (good, b"", b"")
        spoiled |= with_odd_value(json.loads(first)).map(lambda data: json.dumps(data).encode() + b"\n" + rest)

    @fuzz(25)
    @given(spoiled)
    def damaged(data):
        (old / name).write_bytes(data)
        try:
            READERS[name](old / name)
        except BadInput as error:
            assert str(old) in str(error)

    damaged()
