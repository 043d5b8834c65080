import html
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dokimi.report import markdown
from dokimi.report.blocks import Bullets, Grid, Heading, Paragraph
from dokimi.report.folder import write_run
from dokimi.report.text import line
from support.runs import run

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|&~#$!@-+=.:1a \n", "www.", "://", "&lt;", "---", "<img src=x>"]


def test_the_receipt_can_be_checked(tmp_path):
    write_run(run(), tmp_path)
    text = (tmp_path / "report.md").read_text("utf-8")
    assert "## Helps: On tiny-model, skill scores higher than baseline." in text
    assert f"| suite | questions.json | {'ab' * 32} |" in text
    assert "| Served model | m-1 |" in text
    assert "| dokimi version | 0.1.0 |" in text


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
@example("![a](b) | <script>x</script>\n# 1. `c`")
def test_text_renders_as_it_reads(text):
    blocks = [Heading(text), Paragraph(text), Bullets([text]), Grid([text], [[text]])]
    rendered = re.sub("</?code>", "", PARSER.render(markdown.render(text, blocks)))
    tags = ["h1", "h2", "p", "ul", "li", "table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert re.findall(r"<(\w+)", rendered) == tags
    assert [html.unescape(part) for part in re.findall(r">([^<\n]+)<", rendered)] == [line(text)] * 6


def test_github_links_and_mentions_nothing():
    text = "ask @someone, see #12 and https://example.com/a or www.example.com"
    assert markdown.escape(text) == "ask `@someone,` see `#12` and `https://example.com/a` or `www.example.com`"
