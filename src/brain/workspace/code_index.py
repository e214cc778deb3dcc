"""An index of the words in a repository's files, in its git folder. It may be deleted at any time.

Each version of a file is added once and never changed, so work trees and agents share the index
without agreeing on anything: a search counts only the versions that its own work tree has now.
"""

import json
import math
import sqlite3
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from brain.core.locating.documents import MOST_BYTES, VERSION, Document, Outline, document
from brain.core.locating.roles import Role, role_of
from brain.core.locating.signals import Code
from brain.workspace.code_files import CodeFiles
from brain.workspace.worktrees import Tree

Result = TypeVar("Result")
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS versions (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, role, length, names_length, path_length);
-- `pairs` has an id and a count for each version with the term, among one block of ids.
CREATE TABLE IF NOT EXISTS postings (
    block INTEGER, term TEXT, pairs BLOB, PRIMARY KEY (block, term)) WITHOUT ROWID;
"""
_ADD_VERSION = "INSERT OR IGNORE INTO versions VALUES (NULL, ?, ?, ?, ?, ?)"
_ADD_PAIRS = """INSERT INTO postings VALUES (?, ?, ?)
    ON CONFLICT (block, term) DO UPDATE SET pairs = CAST(pairs || excluded.pairs AS BLOB)"""
_PAIRS = (
    "SELECT term, pairs FROM postings WHERE block = ? AND term IN (SELECT value FROM json_each(?))"
)
_BLOCK = 2048
"""Adding a file rewrites only the last block's rows, however large the repository."""
_BATCH_TERMS = 200_000
_MOST_PAIRS = 100_000
"""A search reads its rarest terms, up to this many occurrences."""
_SPARE_VERSIONS = 5000
_LISTING_S, _LOCK_WAIT_S = 5, 60
_ROLES = {role.value: role for role in Role}
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class CodeIndex:
    """Its methods raise OSError if git fails, or if the index cannot be kept."""

    def __init__(self, tree: Tree) -> None:
        self._root = tree.root
        self._file = tree.common / "brain" / f"code-{VERSION}.sqlite"

    def exists(self) -> bool:
        return self._file.exists()

    def remove(self) -> None:
        for file in self._file.parent.glob("code-*.sqlite*"):
            file.unlink(missing_ok=True)

    def update(self) -> None:
        """Indexes every file that is not yet. It starts anew once most versions are outdated."""
        files = CodeFiles(self._root, time.monotonic() + 10 * _LOCK_WAIT_S)

        def work(db: sqlite3.Connection) -> None:
            ((held,),) = db.execute("SELECT count(*) FROM versions")
            if held > 2 * len(files.keys) + _SPARE_VERSIONS:
                with _transaction(db, "IMMEDIATE"):
                    db.execute("DELETE FROM versions")
                    db.execute("DELETE FROM postings")
            _catch_up(db, files, math.inf)

        self._with_database(work, _LOCK_WAIT_S)

    def search(self, terms: Sequence[str], catch_up_s: float) -> Code:
        """First reads new and changed files, for about `catch_up_s` at most."""
        files = CodeFiles(self._root, time.monotonic() + _LISTING_S)

        def work(db: sqlite3.Connection) -> Code:
            try:
                _catch_up(db, files, time.monotonic() + catch_up_s)
            except sqlite3.OperationalError as error:
                if _cause(error) != sqlite3.SQLITE_BUSY:  # Another is indexing them.
                    raise
            with _transaction(db, "DEFERRED"):
                return _search(db, files, terms)

        try:
            return self._with_database(work, catch_up_s)
        except OSError:  # A checkout may be read-only.
            with closing(_connect(":memory:", 0)) as db:
                return work(db)

    def _with_database(self, work: Callable[[sqlite3.Connection], Result], wait_s: float) -> Result:
        self._file.parent.mkdir(exist_ok=True)
        was_damaged, deadline = False, time.monotonic() + wait_s
        while True:
            try:
                with closing(_connect(self._file, wait_s)) as db:
                    return work(db)
            except sqlite3.DatabaseError as error:
                if _cause(error) in _DAMAGED and not was_damaged:
                    self.remove()
                    was_damaged = True
                elif _cause(error) == sqlite3.SQLITE_BUSY and time.monotonic() < deadline:
                    time.sleep(0.01)  # SQLite does not wait for another that is creating it.
                else:
                    raise OSError(f"{self._file}: {error}") from error


def _cause(error: sqlite3.Error) -> int:
    """An error without a code is Python's own, on stored text that it cannot decode."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


def _connect(file: Path | str, wait_s: float) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=wait_s, isolation_level=None)
    try:
        db.executescript(_SCHEMA)
    except sqlite3.Error:
        db.close()
        raise
    return db


@contextmanager
def _transaction(db: sqlite3.Connection, kind: str) -> Iterator[None]:
    db.execute(f"BEGIN {kind}")
    with db:
        yield


def _catch_up(db: sqlite3.Connection, files: CodeFiles, deadline: float) -> None:
    """Source comes first, in case time runs out. No lock is held while files are read."""
    held = {key for (key,) in db.execute("SELECT key FROM versions")}
    missing = [path for path, key in files.keys.items() if key not in held]
    batch: dict[str, Document] = {}
    size = 0
    for path in _source_first(missing):
        if (content := files.content(path, MOST_BYTES)) is not None:
            batch[files.keys[path]] = read = document(path, content)
            size += len(read.counts)
        if time.monotonic() > deadline:
            break
        if size > _BATCH_TERMS:
            _add(db, batch)
            batch, size = {}, 0
    if batch:
        _add(db, batch)


def _source_first(paths: list[str]) -> Iterator[str]:
    others = []
    for path in paths:
        if role_of(path) is Role.SOURCE:
            yield path
        else:
            others.append(path)
    yield from others


def _add(db: sqlite3.Connection, batch: dict[str, Document]) -> None:
    blocks: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    with _transaction(db, "IMMEDIATE"):
        for key, (outline, counts) in batch.items():
            added = db.execute(_ADD_VERSION, (key, outline.role.value, *outline[1:]))
            if added.rowcount and (version := added.lastrowid):
                pairs = blocks[version // _BLOCK]
                for term, count in counts.items():
                    pairs[term] += version, count
        for block, pairs in blocks.items():
            rows = ((block, term, array("I", pairs[term]).tobytes()) for term in sorted(pairs))
            db.executemany(_ADD_PAIRS, rows)


def _search(db: sqlite3.Connection, files: CodeFiles, terms: Sequence[str]) -> Code:
    code, paths = Code(), {}
    wanted = {key: path for path, key in files.keys.items()}
    for version, key, role, *lengths in db.execute("SELECT * FROM versions"):
        if path := wanted.pop(key, None):
            paths[version], code.outlines[path] = path, Outline(_ROLES[role], *lengths)
    code.unread = len(wanted)
    code.outlines |= {path: Outline(role_of(path), 0, 0, 0) for path in wanted.values()}

    found, asked = {term: array("I") for term in terms}, json.dumps(terms)
    for block in {version // _BLOCK for version in paths}:
        for term, pairs in db.execute(_PAIRS, (block, asked)):
            found[term].frombytes(pairs)
    room = _MOST_PAIRS
    for term, pairs in sorted(found.items(), key=lambda one: len(one[1])):
        if room < 0:
            break
        each = zip(pairs[::2], pairs[1::2], strict=True)
        code.counts[term] = {paths[version]: count for version, count in each if version in paths}
        room -= len(code.counts[term])
    return code
