"""The pure parts: reading a query and a file, history's votes, and their fusion."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.core.locating import fusion, reports, signals
from brain.core.locating.documents import NAME, document
from brain.core.locating.roles import Role, role_of
from brain.core.locating.votes import Tally, Voter
from brain.schemas.history import Vote, Votes

NOW = datetime(2025, 1, 1, tzinfo=UTC)
QUICK = settings(max_examples=60, derandomize=True, deadline=None)
SHOP = {
    "shop/cart.py": "def add_item(cart, item):\n    cart.total += item.price\n",
    "shop/tax.go": 'func (t *Table) RateFor(region string) { panic("no rate is set for region") }',
    "shop/mail/sender.ts": "export function sendReceipt(order) { smtp.deliver(order) }",
    "tests/test_cart.py": "def test_total():\n    add_item(cart, item); assert cart.total\n",
    "docs/cart.md": "The cart total is the price of each item. Add an item to the cart.",
}


def ranked(query, files=SHOP, votes=None, most=10):
    report, code = reports.read(query), signals.Code()
    documents = {path: document(path, text.encode()) for path, text in files.items()}
    code.outlines = {path: one.outline for path, one in documents.items()}
    for term in report.asked:
        code.counts[term] = {p: d.counts[term] for p, d in documents.items() if term in d.counts}
    return fusion.rank(report, code, votes or Votes(), most)


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (
            Role.SOURCE,
            "a.py src/contest.rs lib/app.ex pkg/testing/util.py src/Latest.java a/doc.go",
        ),
        (Role.TEST, "tests/a.py a/b_test.go a/b.spec.ts m/src/test/A.java a/CartTest.kt test/a.c"),
        (Role.DOC, "README docs/conf.py a/notes.md CHANGES.rst"),
        (Role.DATA, "Makefile CMakeLists.txt .github/ci.yml .env setup.py a/b.json locale/de.po"),
        (Role.ASIDE, "examples/a.py vendor/x/y.go a/b.min.js api/a.pb.go web/test/client.py"),
    ],
)
def test_a_path_gives_its_role(role, paths):
    assert {path: role_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), role)


@pytest.mark.parametrize(
    "source",
    [
        "    async def wanted(self):",
        "wanted = other(1)",
        "func (s *Server) wanted(a int) error {",
        "pub(crate) async fn wanted<T>(a: T) {",
        "export const wanted = (a) => other(a)",
        "  public static List<String> wanted(int a,\n  int b) throws Failure {\n if (other(a)) {",
        "static char *wanted(void)\n{\n  while (a) {",
        "#define wanted(a) other(a)",
        "  def self.wanted",
    ],
)
def test_definitions_are_found_in_any_language_and_calls_are_not(source):
    counts = document("a.x", source.encode()).counts
    assert [term for term in counts if term.startswith(NAME)] == ["=wanted"]


@pytest.mark.parametrize("content", [b"word\0", b"word " * 2000, b"word\n" * 250_000], ids=len)
def test_what_is_binary_minified_or_huge_is_known_by_its_path(content):
    assert document("art/logo.js", content).counts == {"/art": 1, "/logo": 1}


@pytest.mark.parametrize(
    ("query", "first", "why"),
    [
        ("The cart total is wrong after add_item", "shop/cart.py", "defines add_item"),
        ("Crash\n\npanic: no rate is set for region EU", "shop/tax.go", "has quoted text"),
        ("Crash\n at x (C:\\ci\\shop\\mail\\sender.ts:3:9)", "shop/mail/sender.ts", "stack trace"),
        ("Crash\n\nI import shop.cart.Basket", "shop/cart.py", "path"),
        ("the cart total test is flaky", "tests/test_cart.py", "wording"),
        ("update the docs on the cart total", "docs/cart.md", "wording"),
        ("docs/cart.md is wrong\n\nIt says add_item.", "docs/cart.md", "named in the query"),
    ],
)
def test_each_kind_of_evidence_leads_to_its_file(query, first, why):
    best = ranked(query)[0]
    assert best.path == first and why in best.why


def test_another_packages_file_of_the_same_name_is_not_taken_for_ours():
    mentions = reports.read('Crash\n File "/usr/lib/other/cart.py", line 3').mentions
    assert mentions and not signals.mentioned(mentions, SHOP)


@pytest.mark.parametrize("query", ["", "thanks", "what is the price of a hotel room in Lisbon?"])
def test_a_query_about_nothing_here_gives_no_files(query):
    assert ranked(query) == []


def test_in_a_large_project_a_chance_word_is_no_match_but_a_name_is():
    large = SHOP | {"shop/stock.py": "shelf count\n" * 30_000}
    assert ranked("total price of tennis rackets", SHOP)
    assert not ranked("total price of tennis rackets", large)
    assert ranked("add_item mangles tennis rackets oddly", large)[0].path == "shop/cart.py"


def test_a_templates_boilerplate_is_not_searched_for():
    text = (
        "Node 20.1 hangs\n<!-- search first -->\n### Steps\n- sphinx: 3.0.1\nhttp://a.b/cart\nidle"
    )
    assert [*reports.read(text).words] == ["node", "20", "1", "hang", "idl"]


def test_history_decides_between_equal_files_and_cannot_bring_one_back():
    twins = {"a.py": "retry delay", "b.py": "retry delay"}
    votes = Votes(files={"b.py": Vote(alike=1), "gone.py": Vote(alike=9, events=9)})
    assert [file.path for file in ranked("retry delay", twins, votes)] == ["b.py", "a.py"]


def test_a_recent_small_change_counts_most_and_a_busy_file_least():
    voters = [
        Voter(NOW, 1, ["retri"], ["recent.py"]),
        Voter(NOW - timedelta(days=3000), 1, ["retri"], ["old.py"]),
        Voter(NOW, 1, ["retri"], [f"sweep{n}.py" for n in range(20)]),
    ]
    tally = Tally(reports.read("retry"), voters, {"retri": 3})
    best = tally.vote("recent.py", 1).alike
    assert tally.leaders(1) == ["recent.py"]
    for path, changes in [("old.py", 1), ("sweep0.py", 1), ("recent.py", 500)]:
        assert 0 < tally.vote(path, changes).alike < best


_WORDS = st.sampled_from([*re.findall(r"\S+", " ".join([*SHOP, *SHOP.values()])), "\n", "<!--"])
_TEXTS = st.lists(_WORDS | st.text("aZ_./\\:('\0é表 ", max_size=6), max_size=25).map(" ".join)
_FILES = st.dictionaries(st.sampled_from([*SHOP, "a", "数据/表.py"]), _TEXTS)


@QUICK
@given(_TEXTS, _FILES, st.integers(1, 4))
def test_any_ranking_has_only_present_files_best_first_whatever_their_order(query, files, most):
    found = ranked(query, files, most=most)
    paths, scores = [file.path for file in found], [file.score for file in found]
    assert len(set(paths)) == len(paths) <= most and set(paths) <= files.keys()
    assert scores == sorted(scores, reverse=True) and sum(scores) <= 1.002
    assert found == ranked(query, dict(reversed(files.items())), most=most)


@QUICK
@given(_TEXTS, _FILES)
def test_a_vote_never_lowers_its_file(query, files):
    before = [file.path for file in ranked(query, files)]
    for place, path in enumerate(before):
        after = ranked(query, files, Votes(files={path: Vote(alike=1, messages=1)}))
        assert path in [file.path for file in after[: place + 1]]


@pytest.mark.parametrize("piece", ["* ", " ", "\n", "<!--", "a.", "a(", "'", "a/", "a ", "a"])
def test_a_long_repetition_is_read_within_bounds(piece):
    text = piece * (100_000 // len(piece))
    assert len(reports.read(f"a\n{text}").asked) < 3000
    assert len(document("a.c", (text + "\n" * 400).encode()).counts) < 10
