"""Names the formats that brain does not import, so that a refusal says what the file is."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from brain.importers.files import first_bytes
from brain.importers.found import Faulty
from brain.importers.lines import unknown_keys
from brain.schemas.fields import Json

BEADS = "the data of the beads issue tracker"
_SQLITE, _PDF = "an SQLite database", "a PDF document"
_ARCHIVE, _OFFICE = "a compressed archive", "an office document"
_SAMPLED_RECORDS = 50
_FIRST_BYTES = {
    b"SQLite format 3\0": _SQLITE,
    b"%PDF-": _PDF,
    b"PK\3\4": _ARCHIVE,
    b"\x1f\x8b": _ARCHIVE,
    b"\xd0\xcf\x11\xe0": _OFFICE,
    b"{\\rtf": "an RTF document",
}
_SUFFIXES = {
    suffix: kind
    for kind, suffixes in {
        _SQLITE: ".sqlite .sqlite3",
        "a database": ".db .duckdb",
        _PDF: ".pdf",
        "a Word document": ".doc .docx",
        "an Excel workbook": ".xls .xlsx",
        _OFFICE: ".odt .ods .odp .ppt .pptx .pages .one",
        "an RTF document": ".rtf",
        "a CSV table": ".csv",
        "a TSV table": ".tsv",
        "reStructuredText": ".rst",
        "an Org file": ".org",
        "AsciiDoc": ".adoc .asciidoc",
        "LaTeX": ".tex",
        "wiki markup": ".wiki .mediawiki .textile",
        "HTML": ".html .htm",
        "XML": ".xml .opml",
        "YAML": ".yaml .yml",
        "TOML": ".toml",
        "an Evernote export": ".enex",
        "an Obsidian canvas": ".canvas",
        "a Jupyter notebook": ".ipynb",
        _ARCHIVE: ".zip .gz .tgz .tar .bz2 .xz .zst .7z",
    }.items()
    for suffix in suffixes.split()
}
_MOSTLY_CODE = ("HTML", "XML", "YAML", "TOML")
_KEYS = (
    (BEADS, {"id", "title", "issue_type"}),
    (BEADS, {"id", "title", "status", "priority", "created_at"}),
    ("a ChatGPT export", {"mapping", "title"}),
    ("a Claude chat export", {"chat_messages"}),
    ("a Claude Code transcript", {"sessionId", "parentUuid"}),
    ("a Codex transcript", {"timestamp", "type", "payload"}),
    ("a chat log", {"role", "content"}),
    ("a mem0 export", {"id", "memory"}),
    ("an export of mcp-memory-service", {"content", "content_hash"}),
    ("an export of mcp-memory-service", {"export_metadata", "memories"}),
)


def reason(kind: str) -> str:
    return f"It is {kind}, a format that is not supported."


def refusal(kind: str | None) -> Faulty:
    return Faulty(
        f"{reason(kind) if kind else 'Its format is not supported.'} brain imports Markdown and "
        "text notes, JSON lines with the arguments of remember (`content` and others), the MCP "
        "memory server's file, its own exports and archives, and the files of brain v1.2.0."
    )


def by_name(path: Path) -> str | None:
    in_beads = path.absolute().parent.name == ".beads" and path.suffix in (".db", ".jsonl")
    return BEADS if in_beads or path.name == "beads.db" else _SUFFIXES.get(path.suffix.lower())


def document_kind(path: Path) -> str | None:
    """For a file in a folder: its format, if people keep notes or records in it."""
    return None if (kind := by_name(path)) in _MOSTLY_CODE else kind


def by_first_bytes(path: Path) -> str | None:
    start = first_bytes(path, 16)
    kind = next((kind for mark, kind in _FIRST_BYTES.items() if start.startswith(mark)), None)
    # The name says more where a format is only a container, as a ZIP archive is for Word.
    named = by_name(path)
    return named if kind and named and (named == BEADS or kind in (_ARCHIVE, _OFFICE)) else kind


def by_records(records: Iterable[Json]) -> str | None:
    """None if any record could be imported: then the faults are those of single records."""
    rest = iter(records)
    sample = list(islice(rest, _SAMPLED_RECORDS))
    if not sample or any(map(_is_ours, sample)):
        return None
    for kind, keys in _KEYS:
        if any(keys <= record.keys() for record in sample):
            return kind
    has_content = any("content" in record for record in sample)
    shared = set.intersection(*map(unknown_keys, sample))
    if (has_content and (len(sample) == 1 or not shared)) or any(map(_is_ours, rest)):
        return None
    names = sorted(shared or set(chain(*sample)))
    shown = ", ".join(f"`{key[:40]}`" for key in names[:8]) or "none"
    return f"JSON from another tool (keys: {shown}{'' if has_content else '; no `content`'})"


def _is_ours(record: Json) -> bool:
    return "content" in record and not unknown_keys(record)
