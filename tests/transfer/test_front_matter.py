import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from brain.importers.markdown import front_matter

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("block", "keys"),
    [
        ("title: No\nversion: 1.10\nat: 12:30", {"title": "No", "version": "1.10", "at": "12:30"}),
        ("# a remark\ndate: 2025-06-07 # roughly", {"date": "2025-06-07"}),
        ("tags:\n- a\n-\n- b\nSeen on: Friday", {"tags": ["a", "b"], "Seen on": "Friday"}),
        ("title: Top\nowner:\n  title: Chief", {"title": "Top", "owner": {"title": "Chief"}}),
        ("title: 'It''s'\nnote: >\n  one\n  two: 2", {"title": "It's", "note": "one two: 2"}),
        ("title: &t Twice\nalias: *t\ngone: null", {"title": "Twice", "alias": "Twice"}),
        ("name: x\nmetadata:\n\ttype: user\n\tname: y", {"name": "x", "type": "user"}),
        ("  title: Indented\n  by:\tme", {"title": "Indented", "by": "me"}),
        ("Title: Capitals\nHost: web-1", {"Title": "Capitals", "Host": "web-1"}),
        # Not valid YAML, or not meant as YAML reads it.
        (
            "description: Rule: be kind\ntags: [a, b]",
            {"description": "Rule: be kind", "tags": ["a", "b"]},
        ),
        ("globs: *.go,**/*.{c,h}\nalwaysApply:", {"globs": "*.go,**/*.{c,h}"}),
        ("paths:\n  - **/*.py\n  - 'b/*'", {"paths": ["**/*.py", "b/*"]}),
        ("title: Fix bug #7\ntags: #ops #db", {"title": "Fix bug #7", "tags": "#ops #db"}),
        ("description: Start with # always", {"description": "Start with # always"}),
        ("title: [WIP] `make` it\nname: !urgent", {"title": "[WIP] `make` it", "name": "!urgent"}),
        ("created: {{date}}\nup: [[Home]]", {"created": "{{date}}", "up": "[[Home]]"}),
        ('title: "C:\\work\\x"', {"title": "C:\\work\\x"}),
        ("description: One: two\n  and three", {"description": "One: two and three"}),
        ("steps:\n  - first: look\n  - then", {"steps": ["first: look", "then"]}),
        ("title: !!python/name:os.system", {"title": "!!python/name:os.system"}),
        ("title: Deep\nx: " + "[" * 3000, {"title": "Deep", "x": "[" * 3000}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_values_are_read_as_they_were_meant(block, keys):
    assert front_matter(f"---\n{block}\n---\nBody.") == (keys, "Body.")


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: T\n...\nBody.",
        "\n---  \n\ntitle: T\n\n--- \nBody.",
        "---\n---\n---\ntitle: T\n---\nBody.",
        "---\ntitle: Old\n---\n\n---\ntitle: T\n---\nBody.",
        '+++\ntitle = "T"\n+++\nBody.',
    ],
)
def test_a_block_may_be_fenced_in_several_ways(text):
    assert front_matter(text) == ({"title": "T"}, "Body.")


@pytest.mark.parametrize(
    "between",
    [
        "Plain words.",
        "Warning: never run it twice.",
        "\nNote: one.\nTip: two.\n",
        "# Retro\nDate: Friday\nPresent: all",
        "- one\n- two",
        "title: never closed\n\n# Heading\n\nA paragraph.\n",
    ],
)
def test_text_between_two_rules_is_not_front_matter(between):
    text = f"---\n{between}\n---\nMore."
    assert front_matter(text) == ({}, text)


def test_aliases_cannot_blow_a_note_up():
    keys, body = front_matter(f"---\ntitle: Small\n{LAUGHS}---\nBody.")
    assert (keys["title"], body) == ("Small", "Body.")
    assert len(str(keys)) < 2 * len(LAUGHS)


TEXTS = st.text("ab 1:#-*&!'\"[]{},|>\\é中", min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    st.dictionaries(
        st.sampled_from(["title", "tags", "x"]), TEXTS | st.lists(TEXTS, min_size=1), min_size=1
    )
)
def test_what_a_yaml_library_writes_is_read_back(keys):
    written = yaml.safe_dump(keys, allow_unicode=True)
    assert front_matter(f"---\n{written}---\nBody.") == (keys, "Body.")


@given(TEXTS.filter(lambda text: text[0] not in "\"'[|>"))
def test_an_unquoted_value_is_kept_to_the_letter(value):
    text = f"---\nname: {value}\npattern:\n  - {value}\n---\n"
    assert front_matter(text, unquoted=True)[0] == {"name": value, "pattern": [value]}
