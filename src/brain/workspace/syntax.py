"""Writes code as a list of tokens that no formatter changes.

Fingerprints of these lists are stored for ever. So a list holds only the source's own tokens and
marks for nesting, and never a grammar's name for a node. If a change here alters any list, raise
`outlines.VERSION`.
"""

import re
from collections.abc import Iterable

from tree_sitter import Node

_OPEN, _CLOSE, _END, _TEXT = b"\1", b"\2", b"\3", b"\4"
_IGNORED = {"comment", "line_comment", "block_comment", "html_comment", "line_continuation"}
_STRINGS = {"string", "template_string", "string_literal", "interpreted_string_literal"}
_VERBATIM = {"raw_string_literal", "char_literal", "character_literal", "format_specifier", "regex"}
_CODE_IN_STRINGS = {"interpolation", "template_substitution"}
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "imaginary_literal"}
_TUPLES = {"tuple", "tuple_pattern", "expression_list", "pattern_list", "tuple_expression"}
_GROUPS = _TUPLES | {
    *("binary_operator", "boolean_operator", "comparison_operator", "not_operator", "await"),
    *("unary_operator", "lambda", "arrow_function", "yield", "union_type", "intersection_type"),
    *(
        f"{kind}_expression"
        for kind in (
            *("binary", "unary", "conditional", "ternary", "await", "as", "cast", "type_cast"),
            *("assignment", "named", "sequence", "pointer", "reference", "range", "update"),
        )
    ),
}
"""Their marks say what binds to what, so that parentheses need not."""
_OPTIONAL_PARENTHESES = _TUPLES | {
    *("parenthesized_expression", "parenthesized_type", "import_from_statement", "with_clause")
}
_BLOCKS = {
    *("module", "program", "source_file", "block", "statement_block", "class_body"),
    *("interface_body", "object_type", "field_declaration_list", "match_block"),
}
_UNORDERED = {"use_list", "import_spec_list"}
_SEMICOLON_COUNTS = {"for_statement", "for_clause", "while_statement", "if_statement"}
_CLOSERS = {")", "]", "}", ">"}
_QUOTED = re.compile(rb"(\w*)(\"\"\"|'''|[\"'`])")
_ESCAPE = re.compile(rb"\\(?:([xuU])((?<=x)[0-9a-fA-F]{2}|(?<=u)[0-9a-fA-F]{4}|[0-9a-fA-F]{8})|.)")
_MACRO_TOKEN = re.compile(rb'"(?:\\.|[^"\\])*"|//.*|\w+|[^\s\\]')


def tokens(nodes: Iterable[Node], source: bytes, language: str) -> list[bytes]:
    writer = _Writer(source, language)
    for node in nodes:
        writer.write(node, "")
    return writer.tokens


class _Writer:
    def __init__(self, source: bytes, language: str) -> None:
        self._source, self._language = source, language
        self.tokens: list[bytes] = []

    def write(self, node: Node, parent: str) -> None:
        kind = node.type
        if kind in _IGNORED:
            return
        if (
            node.end_byte - node.start_byte == 1
            and kind.endswith("_statement")
            and node.text == b";"
        ):
            self.tokens += [b";"] * (parent in _SEMICOLON_COUNTS)  # As in `while (busy());`.
        elif not node.child_count or kind in _VERBATIM:
            self._leaf(kind, self._source[node.start_byte : node.end_byte])
        elif kind in _STRINGS:
            self._string(node, parent)
        elif not self._says_nothing(node, kind, parent):
            self._branch(node, kind, parent)

    def _leaf(self, kind: str, text: bytes) -> None:
        if kind == "jsx_text":
            self.tokens += text.split()
        elif kind == "preproc_arg":
            self.tokens += [t for t in _MACRO_TOKEN.findall(text) if not t.startswith(b"//")]
        elif kind == "regex":  # Prettier sorts the flags.
            pattern, _, flags = text.rpartition(b"/")
            self.tokens.append(pattern + b"/" + bytes(sorted(flags)))
        elif kind in _NUMBERS:
            self.tokens.append(_number(text.lower()))
        elif text := text.strip():
            self.tokens.append(b"#" + text[1:].lstrip() if kind.startswith("#") else text)

    def _says_nothing(self, node: Node, kind: str, parent: str) -> bool:
        if kind == "expression_statement":  # A docstring is a comment.
            is_text = node.child_count == 1 and node.children[0].type == "string"
            return is_text and self._language == "python"
        if kind == "jsx_expression":
            return node.text in (b'{" "}', b"{' '}")
        return parent in ("class_definition", "new_expression") and node.text == b"()"

    def _branch(self, node: Node, kind: str, parent: str) -> None:
        children = [child for child in node.children if child.type not in _IGNORED]
        if kind == "block" and parent in ("match_arm", "closure_expression") and len(children) == 3:
            return self.write(children[1], parent)  # rustfmt adds and removes these braces.
        if kind in _UNORDERED:
            items = (tokens([c], self._source, self._language) for c in children if c.is_named)
            self.tokens += sorted(b" ".join(item) for item in items)
            return None
        if kind == "source_file":
            children.sort(key=self._import_order)
        is_block = kind in _BLOCKS
        is_group = kind in _GROUPS and not (kind == "union_type" and node.named_child_count == 1)
        if kind in _TUPLES and node.named_child_count == 1:
            is_group = any(child.type == "," for child in children)
        nests = is_group or (is_block and self._language == "python")
        self.tokens += [_OPEN] * nests
        for at, child in enumerate(children):
            if child.is_named or not self._is_layout(children, at, kind, parent):
                self.write(child, kind)
                # Go's grammar has had statements both in a list of their own and directly here.
                ends = (is_block or kind == "statement_list") and child.is_named
                if ends and self.tokens and self.tokens[-1] not in (_END, _OPEN, b"{"):
                    self.tokens.append(_END)
        self.tokens += [_CLOSE] * nests
        return None

    def _import_order(self, node: Node) -> tuple[int, list[bytes]]:
        """rustfmt sorts a file's `use` and `mod` lines."""
        is_module = node.type == "mod_item" and not node.child_by_field_name("body")
        if node.type == "use_declaration" or is_module:
            return 0, tokens([node], self._source, self._language)
        return 1, []

    def _is_layout(self, siblings: list[Node], at: int, kind: str, parent: str) -> bool:
        mark = siblings[at].type
        if mark == ",":
            is_last = at + 1 == len(siblings) or siblings[at + 1].type in _CLOSERS
            return is_last or kind in _BLOCKS
        if mark == ";":
            if self._language == "rust":  # There it discards a value, unless the line jumps away.
                return siblings[0].type.startswith(("return_", "break_", "continue_"))
            return kind not in _SEMICOLON_COUNTS
        if mark in ("(", ")"):
            return kind in _OPTIONAL_PARENTHESES or parent == "arrow_function"
        return mark == "|" and at == 0 and kind == "union_type"

    def _string(self, node: Node, parent: str) -> None:
        start = _QUOTED.match(self._source, node.start_byte, node.end_byte)
        if not start:
            return self._leaf("", node.text or b"")
        at, end = start.end(), node.end_byte - len(start[2])
        is_key = parent in ("pair", "property_signature") and not node.prev_named_sibling
        if is_key and self._language != "python":  # Prettier adds and removes a key's quotes.
            return self._leaf("", self._source[at:end])
        prefix = bytes(sorted(start[1].lower().translate(None, b"uf")))
        for inner in node.children:
            if inner.type in _CODE_IN_STRINGS:
                self._text(prefix, self._source[at : inner.start_byte], parent)
                self.write(inner, "")
                at = inner.end_byte
        return self._text(prefix, self._source[at:end], parent)

    def _text(self, prefix: bytes, text: bytes, parent: str) -> None:
        text = text if b"r" in prefix else _ESCAPE.sub(_escape, text)
        start = _TEXT + prefix + _TEXT
        if parent == "concatenated_string" and self.tokens and self.tokens[-1].startswith(start):
            self.tokens[-1] += text
        else:
            self.tokens.append(start + text)


def _escape(found: re.Match[bytes]) -> bytes:
    """One spelling for an escaped quote, and for the digits of a character's code."""
    if found[1]:
        return b"\\" + found[1] + found[2].lower()
    return found[0][1:] if found[0][1:] in b"'\"" else found[0]


def _number(text: bytes) -> bytes:
    """One spelling for `.5`, `0.50`, `1e+3` and `1e3`."""
    if parts := re.fullmatch(rb"(\d*)\.(\d*?)0*((?:e.*)?)", text):
        text = (parts[1] or b"0") + b"." + parts[2] + parts[3]
    return text.replace(b"e+", b"e")
