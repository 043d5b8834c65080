import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dokimi.arms.lookup.index import Index
from dokimi.arms.lookup.replies import is_excuse
from dokimi.arms.lookup.web import library_id
from dokimi.content.manual import Document, read_manual
from dokimi.content.passages import PASSAGE, passages
from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput
from dokimi.run.forecast import preview
from support import world
from support.provider import text_of
from support.reader import caller, reader

PORTS = "# Ports\n\n" + "".join(f"## Service {n}\n\nIt listens on {world.port(n)}.\n\n" for n in range(40))


@pytest.fixture(autouse=True)
def reads(provider, dokimi):
    provider.script = reader
    dokimi.write("docs/ports.md", PORTS)


@pytest.fixture
def site():
    """Answers each GET with `script(query)`: a status, a body and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = dict(parse_qsl(urlsplit(self.path).query))
            server.asked.append(query | {"key": self.headers["Authorization"]})
            status, body, *headers = server.script(query)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.script, server.url = (
            [],
            lambda query: (200, PORTS),
            f"http://127.0.0.1:{server.server_port}",
        )
        server.context7 = f"+arms.d={{kind:docs,id:'acme/ports',base_url:'{server.url}'}}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("spec", ["docs", "docs/ports.md", "local:docs", "okf:docs"])
def test_each_question_gets_its_own_passages(run, provider, spec):
    result = run(f"+arms.d=docs:{spec}").result
    assert (result.comparisons[0].delta, result.comparisons[0].verdict) == (100, "helps")
    assert "8 of 8 items received documentation" in result.arms["d"].notes
    assert max(text_of(request).count("<passage>") for request in provider.requests) == 5


def test_only_an_edit_to_what_is_delivered_reruns_the_arm(run, dokimi, provider):
    run("+arms.d=docs:docs")
    dokimi.write("docs/logo.png", b"\x89PNG")
    dokimi.write("docs/ports.md", "\ufeff" + PORTS.replace("\n", "\r\n"))
    run("+arms.d=docs:docs")
    assert len(provider.requests) == 16
    dokimi.write("docs/more.md", "More.")
    run("+arms.d=docs:docs")
    assert len(provider.requests) == 24


def test_the_answer_key_is_never_documentation(run, plan, dokimi):
    dokimi.write("docs/fruit/a.md", "Bananas are yellow.")
    dokimi.write("docs/fruit/evals/answers.md", PORTS)
    result = run("+arms.d={kind:docs,path:.,include:['*.json','docs/fruit/*']}").result
    assert "0 of 8 items received documentation" in result.arms["d"].notes
    with pytest.raises(BadInput, match="holds the answer key"):
        plan("+arms.d=docs:questions.json")


def test_a_gap_in_the_docs_is_scored_but_docs_that_reach_no_item_get_no_verdict(run, dokimi):
    dokimi.write("a.md", "Number 3 is retired.")
    arm = run("+arms.d=docs:a.md").result.arms["d"]
    assert (arm.scored, arm.metrics["documentation_received_rate"]) == (8, 1 / 8)
    dokimi.write("a.md", "Bananas are yellow.")
    result = run("+arms.d=docs:a.md").result
    assert (result.arms["d"].causes, result.comparisons[0].verdict) == ({"undelivered": 8}, "incomplete")


def test_the_plan_warns_of_answers_that_stand_in_the_docs(plan):
    assert any('verbatim in the arm "d"' in warning for warning in plan("+arms.d=docs:docs").warnings)


def test_retrieved_text_is_priced_and_matched_by_a_placebo(plan, run):
    assert preview(plan("+arms.d=docs:docs")).total.input > 2 * preview(plan()).total.input + 8 * len(PORTS) // 5
    assert [arm.mean for arm in run("+arms.d=docs:docs", "+arms.p=placebo").result.arms.values()] == [0, 100, 0]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("other/a.md", "x", "does not exist"),
        ("bad/a.md", " \n", "no documentation here"),
        ("bad/a.png", "x", "no documentation here"),
        ("bad/a.md", "é".encode("utf-16"), "not UTF-8"),
        ("bad/a.PDF", "x", "`docling` extra"),
    ],
)
def test_bad_folders_are_refused_in_the_plan(plan, dokimi, monkeypatch, name, content, said):
    monkeypatch.setitem(sys.modules, "docling.datamodel.base_models", None)
    dokimi.write(name, content)
    with pytest.raises(BadInput, match=said):
        plan("+arms.d=docs:bad")


def test_docling_reads_html_and_word(dokimi):
    pytest.importorskip("docling")
    import docx

    dokimi.write("rich/a.html", "<p>Intro.</p><h1>Ports</h1><script>hidden()</script><p>Use my_port &lt;7431&gt;.</p>")
    word = docx.Document()
    word.add_heading("Hosts")
    word.add_paragraph("Use kiwi.")
    word.save(dokimi.folder / "rich/b.DOCX")
    found = [text for document in read_manual(dokimi.folder / "rich").documents for text in passages(document)]
    assert found == [
        "Source: a.html\n\nIntro.",
        "Source: a.html > Ports\n\nUse my_port <7431>.",
        "Source: b.DOCX > Hosts\n\nUse kiwi.",
    ]


def test_passages_follow_headings_and_keep_code_whole(dokimi):
    code = "```sh\n# no heading\n\n" + "make all\n" * 200 + "```"
    path = dokimi.write("a.md", f"---\ntitle: Guide\n---\nIntro.\n\nBuild\n-----\n\n{code}\n\n## Run\nGo.")
    assert list(passages(read_manual(path).documents[0])) == [
        "Source: a.md > Guide\n\nIntro.",
        f"Source: a.md > Guide > Build\n\n{code}",
        "Source: a.md > Guide > Run\n\nGo.",
    ]


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(["# W", "### W", "W\n===", "```", "- W", "[W]: /a", "", "> W", "W " + "x" * 4000])))
def test_passages_are_bounded_and_lose_no_word(lines):
    text = "\n".join(line.replace("W", f"w{n}w") for n, line in enumerate(lines))
    found = list(passages(Document("a", text)))
    assert all(f"w{n}w" in "".join(found) for n, line in enumerate(lines) if "W" in line)
    assert all(len(passage.partition("\n\n")[2]) <= 2 * PASSAGE for passage in found)


@pytest.mark.parametrize(
    ("query", "best"),
    [("How do I reduce in parallel?", "a"), ("thread pools", "b"), ("线程数量", "c"), ("What is it?", None)],
)
def test_search_knows_identifiers_word_forms_and_unspaced_scripts(query, best):
    texts = {"a": "Call parallel_reduce.", "b": "It is the ThreadPool.", "c": "设置线程的数量。", "d": "..."}
    found = Index(Document(*pair) for pair in texts.items()).search(query, 5)
    assert found == ([f"Source: {best}\n\n{texts[best]}"] if best else [])


def test_a_url_is_fetched_once_for_each_run_and_never_in_the_plan(plan, run, site):
    arms = f"+arms.a=docs:{site.url}/a.md", f"+arms.b=docs:url:{site.url}/a.md"
    assert plan(*arms).arms["a"].live and not site.asked
    assert [arm.mean for arm in run(*arms).result.arms.values()] == [0, 100, 100]
    assert len(site.asked) == 1
    site.script = lambda query: (404, PORTS)
    assert run(*arms).result.arms["a"].causes == {"retrieval": 8}


def test_failed_look_ups_are_neither_injected_nor_stored(run, site, provider):
    failures = [(202, '{"error": "library_not_finalized"}'), (200, ""), (200, "rate limited"), (404, "{}")]
    site.script = lambda query: dict(enumerate(failures)).get(int(query["query"].split()[4]), (200, PORTS))
    result = run(site.context7).result
    assert (result.arms["d"].causes, result.comparisons[0].verdict) == ({"retrieval": 4}, "incomplete")
    assert "4 of 8 items received documentation" in result.arms["d"].notes
    assert sum("<passage>" in text_of(request) for request in provider.requests) == 4
    site.script = lambda query: (200, PORTS)
    assert run(site.context7).result.arms["d"].mean == 100
    assert len(provider.requests) == 16


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((401, "bad key-1234"), "auth"), ((402, ""), "quota"), ((429, "", ("Retry-After", "9999")), "quota")],
)
def test_a_key_or_quota_error_stops_the_run(run, site, monkeypatch, reply, cause):
    monkeypatch.setenv("MY_KEY", "key-1234")
    site.script = lambda query: reply
    finished = run(site.context7, "+arms.d.key_env=MY_KEY")
    assert finished.result.stopped.cause == cause and "key-1234" not in repr(finished)
    assert site.asked[0]["key"] == "Bearer key-1234"


def test_context7_is_waited_for_followed_and_cut(run, site, monkeypatch):
    monkeypatch.setenv("CONTEXT7_API_KEY", "for-context7-alone")
    busy = iter([(429, "", ("Retry-After", "0"))])
    moved = (301, '{"redirectUrl": "/acme/new"}')
    site.script = lambda query: next(busy, (200, PORTS) if query["libraryId"] == "/acme/new" else moved)
    arm = run(site.context7, "+arms.d.max_chars=600", "trials=2").result.arms["d"]
    assert (arm.mean, arm.metrics["documentation_cut_rate"], arm.metrics["moved to /acme/new"]) == (100, 1, 1)
    assert len(site.asked) == 17 and {query["key"] for query in site.asked} == {None}


def test_the_context7_id_comes_from_the_arm_then_the_product_and_is_never_guessed(plan):
    def note(*words):
        return plan(*words).arms["d"].context.notes[0]

    assert "/uxlfoundation/onetbb" in note("+arms.d=docs", "product=onetbb")
    assert "/a/b" in note("+arms.d=docs:context7:a/b", "product=onetbb")
    assert library_id("example_org_docs", None) == "/websites/example_org_docs"
    with pytest.raises(BadInput, match=r"on the arm .* `context7_id`"):
        note("+arms.d=docs:context7", "+product={key:mkl_extensions}")
    with pytest.raises(BadInput, match="Write docs:local:manual"):
        note("+arms.d=docs", "+product={key:k,context7_id:a/b,doc_sources:['local:manual']}")
    with pytest.raises(BadInput, match="not a Context7 id"):
        note("+arms.d=agent:context7:onetbb")


@pytest.mark.parametrize(
    ("text", "excuse"),
    [
        ("Rate limited or quota exceeded. Upgrade your plan.", True),
        ("You have been rate limited.", True),
        ("Invalid API key.", True),
        ('Library "/a/b" not found. Check the id.', True),
        ("This library is still being processed.", True),
        ("The library has moved to /a/c.", True),
        ("The library is loaded on first use.", False),
        ("Error fetching library context.", True),
        ("Request failed with status 500.", True),
        ('{"message": "x", "error": "down"}', True),
        ("Error handling uses exceptions.", False),
        ("Clients are rate limited to 100 calls.", False),
        ("# Error: codes\n\nThey are negative.", False),
        ("Error: 7 means a timeout. " * 30, False),
    ],
)
def test_excuses_are_told_from_documentation_about_errors(text, excuse):
    assert is_excuse(text) == excuse


def test_an_agent_searches_when_it_chooses_to(run, provider):
    provider.script = caller(("search_documentation", {"query": "service {n}"}), when=lambda number: number < 6)
    arms = run("+arms.d=agent:docs").result.arms
    assert (arms["d"].mean, arms["d"].metrics["documentation_use_rate"], arms["baseline"].harness) == (
        75,
        0.75,
        "agent",
    )


def test_a_search_that_fails_under_an_agent_is_missing(run, provider, site):
    provider.script, site.script = caller(("search_documentation", {"query": "ports"})), lambda query: (202, "wait")
    assert run(site.context7.replace("docs", "agent")).result.arms["d"].causes == {"retrieval": 8}


def test_a_plus_splits_only_before_a_kind(plan, dokimi):
    dokimi.write("c++/a.md", "Text.")
    assert Arm.build("docs:c+++skill-agent:kiwi").label == "docs+skill-agent"
    assert Arm.build("mcp:cmd=serve a+docs;tool=t").cmd == "serve a+docs"
