import pytest

from dokimi.core.hashing import digest
from dokimi.core.record import Attempt, Grade, Missing
from dokimi.core.result import Table
from dokimi.report import answers
from dokimi.report.folder import write_run
from support.browser import browser, visit  # noqa: F401
from support.runs import comparison, record, records, run

MARKUP = "\n</pre></title><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>\" {{ 7 * 7 }} &amp;"


@pytest.fixture
def show(visit, tmp_path):  # noqa: F811
    def open_report(subject, **options):
        write_run(subject, tmp_path)
        return visit(tmp_path / "report.html", **options)

    return open_report


def listed(page):
    return page.locator(".case:visible > summary b").all_inner_texts()


def test_worst_regressions_come_first_and_can_be_filtered(show):
    page = show(run(records([50, 90, 0, 100, 20, 20], [50, 70, 100, 0, None, 30])))
    assert listed(page) == ["q3", "q1", "q4", "q2", "q5", "q0"]
    left, right = (side.bounding_box() for side in page.locator(".case[open] .side").all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    assert "Compared the ports." in page.locator(".case[open]").inner_text()
    page.locator("label", has_text="Better").click()
    assert listed(page) == ["q2", "q5"]
    page.get_by_role("searchbox").fill("SKILL q5")
    assert listed(page) == ["q5"]
    page.get_by_role("searchbox").fill("absent")
    assert page.get_by_role("status").is_visible()


def test_the_plot_is_to_scale(show):
    page = show(run(comparisons=[comparison(delta=10, ci=(-5, 20), verdict="inconclusive")]))
    band, zero, interval, dot = (
        page.locator(f".plot {mark}").evaluate("mark => { const b = mark.getBBox(); return [b.x, b.x + b.width] }")
        for mark in (".band", ".zero", ".interval", "circle")
    )
    point = (band[1] - band[0]) / 10
    places = [(x - zero[0]) / point for x in (*band, *interval, sum(dot) / 2)]
    assert places == pytest.approx([-5, 5, -5, 20, 10], abs=0.05)


def test_markup_stays_text(show):
    files = {MARKUP: digest(MARKUP.encode())}
    cells = [
        record(MARKUP, MARKUP, 0, prompt=MARKUP, reference=MARKUP, tags={MARKUP: MARKUP}),
        record(MARKUP, "skill", None, missing=Missing(MARKUP, MARKUP + "\u202e")),
    ]
    cells[0].attempt = Attempt(MARKUP, MARKUP, {MARKUP: 1}, files)
    cells[0].grade = Grade(0, label=MARKUP, reason=MARKUP)
    page = show(
        run(
            cells,
            {"description": MARKUP},
            {files[MARKUP]: MARKUP.encode()},
            name=MARKUP,
            comparisons=[comparison(arm=MARKUP, model=MARKUP)],
            tables=[Table(title=MARKUP, columns=[MARKUP], rows=[[MARKUP]], note=MARKUP)],
            warnings=[MARKUP],
        )
    )
    assert page.locator("pre").all_text_contents() == [MARKUP] * 3
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("window.ran") is None
    assert "\u202e" not in page.content()


def test_the_policy_stops_any_other_script(browser, tmp_path):  # noqa: F811
    write_run(run(), tmp_path)
    path = tmp_path / "report.html"
    path.write_bytes(path.read_bytes().replace(b"<main>", b"<main><script>window.ran = 1</script>"))
    with browser.new_page(offline=True) as page:
        page.goto(path.as_uri())
        assert page.evaluate("window.ran") is None
        assert page.locator(".filter").is_visible()


def test_a_dark_phone_does_not_scroll_sideways(show):
    long = "x" * 300
    cells = [record(long, arm, 50, text=long, prompt=long) for arm in (long, "skill")]
    subject = run(cells, name=long, comparisons=[comparison(against=long)], warnings=[long])
    page = show(subject, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 22, 26)"


def test_a_large_run_shows_its_extremes_and_says_so(show, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ITEMS", 6)
    page = show(run(records([50] * 103, [*range(101), None, None])))
    assert listed(page) == ["q0", "q1", "q101", "q102", "q100", "q99"]
    assert "This page holds 6 of 103 items" in page.inner_text("#answers")
    assert "Worse 2 of 50" in page.inner_text(".filter")


def test_one_arm_shows_its_lowest_scores_and_bounded_evidence(show):
    evidence = {digest(data): data for data in (b"start" + b"-" * 10**6 + b"end", b"\0\1\2")}
    cells = [record(f"q{n}", "baseline", score + t, trial=t) for n, score in enumerate((80, 10)) for t in range(7)]
    cells[7].attempt = Attempt("", files=dict(zip("ab", evidence, strict=True)))
    page = show(run(cells, evidence=evidence, comparisons=[], trials=7))
    assert listed(page) == ["q1", "q0"]
    assert "The 5 lowest of 7 trials" in page.inner_text(".case[open]")
    log, binary = page.locator(".file pre").all_text_contents()
    assert (log[:5], log[-3:], binary) == ("start", "end", "[3 bytes that are not text]")
    assert "990,008 characters left out" in log


def test_long_answers_keep_the_page_small(tmp_path):
    text = "<&>" * 2000
    write_run(run([record(f"q{n}", arm, 0, text=text) for n in range(500) for arm in ("baseline", "skill")]), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 3_200_000
