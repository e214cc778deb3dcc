"""What a text is tied to, and which edits change that."""

import pytest

from brain.workspace.anchoring import Anchors, anchors_for
from brain.workspace.files import Workspace

# The file, what the text names, its symbol, the code, the same reformatted, and an edit of it.
LANGUAGES = [
    (
        "a.py",
        "Cart.total",
        "Cart.total",
        "from m import a, b\nclass Cart():\n  @cached\n  def total(self, n=0XF):\n"
        "    '''Sum.'''\n    x = (a+b)*.5; s = f'{n}it\\'s' u'!'\n    return (x, s)\n",
        "from m import (\n    a,\n    b,\n)\n\nclass Cart:\n    @cached\n    def total(\n"
        '        self,\n        n=0xf,\n    ):\n        """The sum."""\n        x = (\n'
        '            (a + b) * 0.5  # half\n        )\n        s = f"{n}it\'s!"\n'
        "        return x, s\n",
        ("(a+b)*", "a+b*"),
    ),
    (
        "a.js",
        "load",
        "load",
        "export const load = x => {\n  const o = {'a': 1.50, b: new Map}\n  return x(`t${o}`)\n}\n",
        "export const load = (x) => {\n  const o = {\n    a: 1.5,\n    b: new Map(),\n  };\n"
        "  // Call it.\n  return x(`t${ o }`);\n};\n",
        ("return x", "return\n x"),
    ),
    (
        "a.ts",
        "Options",
        "Options",
        "interface Options { mode: 'a'|'b'|'c', n?: number }\n",
        'interface Options {\n  mode:\n    | "a"\n    | "b"\n    | "c";\n  n?: number;\n}\n',
        ("n?", "n"),
    ),
    (
        "a.tsx",
        "Badge",
        "Badge",
        "function Badge(p: P) { return <b id='x'>Hello big {p.n}</b> }\n",
        'function Badge(p: P) {\n  return (\n    <b id="x">\n      Hello\n      big{" "}\n'
        "      {p.n}\n    </b>\n  );\n}\n",
        ("big", "small"),
    ),
    (
        "a.go",
        "(*Pool).Get",
        "Pool.Get",
        'package p\nimport ("os"; "io")\nfunc (p *Pool[T]) Get() int { if (p.n>0) { f(1,2); g() }'
        "; return 1 }\n",
        'package p\n\nimport (\n\t"io"\n\t"os"\n)\n\n// Get gets.\nfunc (p *Pool[T]) Get() int {\n'
        "\tif p.n > 0 {\n\t\tf(\n\t\t\t1,\n\t\t\t2,\n\t\t)\n\t\tg()\n\t}\n\treturn 1\n}\n",
        ("p.n>0", "p.n>=0"),
    ),
    (
        "a.rs",
        "Pool::get",
        "Pool.get",
        "use b::{y,x}; use a::z;\nimpl<T> Pool<T> { #[inline] fn get(&self)->u8{"
        " match self.n { 0=>{f(1)} _=>{g(); return 2} } } }\n",
        "use a::z;\nuse b::{x, y};\nimpl<T> Pool<T> {\n    /// Gets.\n    #[inline]\n"
        "    fn get(&self) -> u8 {\n        match self.n {\n            0 => f(1),\n"
        "            _ => {\n                g();\n                return 2;\n            }\n"
        "        }\n    }\n}\n",
        ("#[inline]", "#[cold]"),
    ),
    (
        "A.java",
        "Pool#get",
        "Pool.get",
        "class Pool { int get() { return (1); } int get(int n) { return n+2; } }\n",
        "class Pool {\n  /** One. */\n  int get() {\n    return 1;\n  }\n\n  int get(int n) {\n"
        "    return n + 2;\n  }\n}\n",
        ("n+2", "n+3"),
    ),
    (
        "a.c",
        "pool_get",
        "pool_get",
        "char *pool_get(int);\nchar* pool_get(int n){ return (buf+n); }\n",
        "char *pool_get(int);\n/* Gets. */\nchar *\npool_get(int n)\n{\n\treturn buf + n;\n}\n",
        ("buf+n", "buf-n"),
    ),
    ("b.c", "MAX_N", "MAX_N", "#define MAX_N (1<<4)\n", "#  define MAX_N  (1 << 4)\n", ("4", "5")),
    (
        "a.cpp",
        "Pool::get",
        "db.Pool.get",
        "namespace db { template<class T> T& Pool<T>::get() const { return v[0]; } }\n",
        "namespace db {\ntemplate <class T>\nT &Pool<T>::get() const {\n  return v[0];\n}\n}\n",
        ("const ", ""),
    ),
    (
        "a.yml",
        "db.pool-size",
        "db.pool-size",
        "db: {pool-size: [5, 'a']}\nweb: {pool-size: !Ref b}\n",
        "# Sizes\ndb:\n  pool-size:\n    - 5\n    - a\nweb:\n  pool-size: !Ref b\n",
        ("5", "'5'"),
    ),
    (
        "a.toml",
        "ruff.line-length",
        "tool.ruff.line-length",
        "[tool]\nruff = {line-length=100, x='a'}\n",
        '[tool.ruff]\nx = "a"\nline-length = 100  # wide\n',
        ("100", "88"),
    ),
    (
        "a.json",
        "options.strict",
        "options.strict",
        '{"options":{"strict":true,"url":"//a"}}',
        '\ufeff{\n  // Checks\n  "options": {\n    "strict": true,\n    "url": "//a",\n  }\n}\n',
        ("true", "false"),
    ),
]


class Note:
    def __init__(self, folder, name, code, text):
        self._file, self._workspace = folder / name, Workspace(folder)
        self._file.write_bytes(code.encode())
        self.anchors = anchors_for(self._workspace, text, [name])
        self.symbols = {anchor.get("symbol") for anchor in self.anchors}

    def after(self, code):
        self._file.write_bytes(code.encode())
        return [c.how for c in Anchors(self._workspace).changes({"anchors": self.anchors})]


@pytest.mark.parametrize("case", LANGUAGES, ids=[case[0] for case in LANGUAGES])
def test_only_a_change_of_meaning_counts(tmp_path, case):
    name, written, symbol, code, reformatted, edit = case
    for text, expected in ((f"Mind `{written}` here.", symbol), ("Mind this file.", None)):
        note = Note(tmp_path, name, code, text)
        assert note.symbols == {expected}
        assert note.after(reformatted) == note.after(reformatted.replace("\n", "\r\n")) == []
        assert note.after(code.replace(*edit)) == ["changed"]
        assert note.after("") == ["gone" if expected else "changed"]


@pytest.mark.parametrize(
    ("name", "code", "symbol"),
    [
        ("A.java", "class A { static final int FIRST = 7, max_size = 5; }", "A.max_size"),
        ("A.java", "class A { Job job = new Job() { int max_size = 5; }; }", "A.job.max_size"),
        ("a.c", "struct { char max_size[5]; } limits = { 7 };", "limits.max_size"),
    ],
)
def test_a_value_is_no_part_of_a_name(tmp_path, name, code, symbol):
    note = Note(tmp_path, name, code, "max_size is in bytes.")
    assert note.symbols == {symbol}
    assert note.after(code.replace("7", "8")) == []
    assert note.after(code.replace("5", "6")) == ["changed"]


SHOP = """
MAX_ITEMS = 5
class Cart:
    size = 1
    def add(self): pass
class Order:
    def add(self): pass
def retry():
    local_count = 1
def shop(): pass
def tax_rate(n):
    if n:
        n += 1
        log(n)
"""


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("tax_rate is capped by MAX_ITEMS.", {"tax_rate", "MAX_ITEMS"}),
        ("调用tax_rate之前先看Cart.add的返回值", {"tax_rate", "Cart.add"}),
        ("失败时retry会等待", {"retry"}),
        ("`tax_rate` in shop: a fraction.", {"tax_rate"}),
        ("`add` is slow.", {"Cart.add", "Order.add"}),
        ("In Order, add() is slow.", {"Order.add"}),
        ("See src/shop.py::Cart::add.", {"Cart.add"}),
        ("`Cart.colour` was dropped.", {"Cart"}),
        ("The retry function sleeps.", {"retry"}),
        ("retry gives up at once.", {"retry"}),
        ("Do not call retry from a signal handler.", {"retry"}),
        ("Every Order has a number.", {"Order"}),
        ("Never add a retry to this file, whatever its size.", {None}),
        ("Order of imports matters in shop.py.", {None}),
        ("`local_count` starts at one.", {None}),
    ],
)
def test_what_a_text_names(tmp_path, text, symbols):
    assert Note(tmp_path, "shop.py", SHOP, text).symbols == symbols


KEYS = """
scripts: {test: a, "test:e2e": b, e2e: c}
needs: {"@acme/ui": 1, acme: 2, pool_size: 3}
paths: {"/orders/{id}": {get: d}, /orders: e, Start page: f, 超时: 5, "*": g}
"""


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("The test:e2e script needs a display.", {"scripts.test:e2e"}),
        ("Set `scripts.test:e2e` after pool_size.", {"scripts.test:e2e", "needs.pool_size"}),
        ("We hold back @acme/ui.", {"needs.@acme/ui"}),
        ("升级@acme/ui之前先问", {"needs.@acme/ui"}),
        ("Nobody's caching /orders/{id}, and that's fine.", {"paths./orders/{id}"}),
        ('"Start page" is public.', {"paths.Start page"}),
        ("`超时` 的单位是秒", {"paths.超时"}),
        ("Mind this file: * nothing else.", {None}),
    ],
)
def test_a_key_need_not_be_an_identifier(tmp_path, text, symbols):
    assert Note(tmp_path, "app.yaml", KEYS, text).symbols == symbols


@pytest.mark.parametrize(
    ("name", "before", "after", "is_same"),
    [
        ("a.py", r"x = '\xAEB\u00C0'", r'x = "\xaeB\u00c0"', True),
        ("a.py", r"x = '\xAEB'", r"x = '\xAEb'", False),
        ("a.py", "x = ('a', 'b')", "x = ('a' 'b')", False),
        ("a.py", "x = (a,)", "x = (a)", False),
        ("a.py", "x = '{a}'", "x = f'{a}'", False),
        ("a.js", "x = /a/mg", "x = /a/gm", True),
        ("a.js", "for (a;;) {}", "for (;a;) {}", False),
        ("a.c", "void f() { while (a); g(); }", "void f() { while (a) g(); }", False),
        ("a.rs", "fn f() { g() }", "fn f() { g(); }", False),
        ("a.rs", "fn f() { m!(a, b) }", "fn f() { m!(\n a,\n b,\n) }", True),
    ],
)
def test_near_misses(tmp_path, name, before, after, is_same):
    assert (Note(tmp_path, name, before, "Mind this file.").after(after) == []) == is_same


def test_indentation_counts_and_edits_elsewhere_do_not(tmp_path):
    note = Note(tmp_path, "shop.py", SHOP, "tax_rate logs.")
    assert note.after(SHOP.replace("        log", "    log")) == ["changed"]
    assert note.after(SHOP.replace("= 5", "= 6")) == []
    for half_typed in ("def shop(", "x = [1, (", 'y = """'):
        assert note.after(SHOP.replace("def shop(): pass", half_typed)) == []
    assert note.after(SHOP.replace("log(n)", "log(n")) == ["changed"]
    assert note.after(SHOP.replace("tax_rate", "vat") + "tax_rate(1)") == ["gone"]
    assert "log" not in str(note.anchors)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.rb", "def tax_rate; end"),
        ("a.py", "tax_rate = 1\0"),
        ("a.py", "tax_rate = 1\n" + "#" * 1_000_000),
        ("a.py", "tax_rate = " + "[" * 5000 + "]" * 5000),
        ("a.json", '{"tax_rate": ' + "[" * 5000),
        ("a.yaml", "tax_rate: {{ .Values.rate }}\n{{- end }}"),
        ("a.yaml", "tax_rate: &a [*a]"),
    ],
    ids=["unknown", "binary", "huge", "deep", "deep data", "template", "cycle"],
)
def test_a_file_that_cannot_be_parsed_is_tied_whole(tmp_path, name, code):
    note = Note(tmp_path, name, code, "`tax_rate` is fixed.")
    assert note.symbols == {None}
    assert (note.after(code), note.after(code + "x")) == ([], ["changed"])


def test_stored_fingerprints_keep_their_meaning(tmp_path):
    """If a new grammar or an edit of the rules fails this, stored memories would go stale."""
    found = [
        Note(tmp_path, name, code, f"`{written}`").anchors[0]["fingerprint"]
        for name, written, _, code, *_ in LANGUAGES
    ]
    assert " ".join(mark.removeprefix("c1:")[:6] for mark in found) == (
        "b84ae5 c8a107 691140 acbddd 9de9fb 05dfd5 6c2a97 d610b1 ab347d cd5cc3 676998 ad5736 b5bea4"
    )
