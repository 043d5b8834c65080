from xml.etree import ElementTree

import pytest

from support import world
from support.browser import browser, visit  # noqa: F401
from support.command import Dokimi
from support.provider import Provider

ODD = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A sweep of two models, a later run of one of them with a worse skill, and a damaged run."""
    dokimi = Dokimi(tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("home"))
    with Provider(world.script) as provider:
        words = [*world.write(dokimi), *provider.model()]
        assert dokimi("-m", *words, f"model.name=plain,'{ODD}'", "out=runs/sweep").status == 0
        dokimi.write("kiwi/SKILL.md", "---\nname: kiwi\ndescription: Ports.\n---\n\nNothing.\n")
        assert dokimi(*words, "model.name=plain", "out=runs/later").status == 0
    for name in ("result.json", "cells.jsonl"):
        dokimi.write(f"runs/damaged/{name}", "{")
    made = dokimi("report", "runs")
    assert made.status == 0 and "Left out" in made.text
    return dokimi.folder


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_sweep_page_has_one_table_and_one_plot(site, visit):  # noqa: F811
    page = visit(site / "runs/sweep/summary.html", viewport={"width": 390, "height": 800})
    assert page.locator("table").count() == page.locator(".plot").count() == 1
    assert page.locator(".plot .helps .name").all_inner_texts() == ["plain", ODD]
    assert fits(page) and not page.locator("img").count()
    links = [link.get_attribute("href") for link in page.locator("li a").all()]
    assert len(links) == 2 and all((site / "runs/sweep" / link).is_file() for link in links)


def test_the_dashboard_shows_corrected_history_and_the_latest_badge(site, visit):  # noqa: F811
    page = visit(site / "dashboard/index.html", viewport={"width": 390, "height": 800})
    assert page.locator("section h2").all_inner_texts() == [f"kiwi on {ODD}", "kiwi on plain"]
    card = page.locator("section").last
    assert card.locator("td:last-child").all_inner_texts() == ["inconclusive", "helps"]
    assert "0.0039" in card.inner_text() and "0.0020" not in card.inner_text()
    assert fits(page) and not page.locator("img").count()
    badges = {ElementTree.parse(file).getroot().get("aria-label") for file in site.glob("dashboard/badges/*.svg")}
    assert badges == {"kiwi on plain: inconclusive 0.0", f"kiwi on {ODD}: helps +50.0"}
