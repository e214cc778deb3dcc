"""The index of a checkout's code, on real repositories."""

import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from brain.workspace import code_index
from brain.workspace.code_files import CodeFiles
from brain.workspace.code_index import CodeIndex
from brain.workspace.worktrees import Tree
from tests.learning.histories import History


@pytest.fixture
def repository(tmp_path):
    made = History(tmp_path / "app")
    for name in ("kept.py", "edited.py", "deleted.py"):
        (made.folder / name).write_text("walrus\n")
    (made.folder / ".gitignore").write_text("ignored.py\n")
    made.commit("Start")
    return made


def index_of(folder):
    return CodeIndex(Tree.at(folder))


def having(folder, term="walrus", catch_up_s=30):
    return set(index_of(folder).search([term], catch_up_s).counts[term])


def database(repository):
    return next((repository.folder / ".git/brain").glob("code-*.sqlite"))


def test_a_search_sees_the_work_tree_as_it_is_now(repository, tmp_path):
    folder = repository.folder
    index_of(folder).update()
    (folder / "edited.py").write_text("otter\n")
    (folder / "deleted.py").unlink()
    for name in ("new\tfile 新.py", "ignored.py", "../outside.py", os.fsdecode(b"\xff.py")):
        (folder / name).write_text("walrus\n")
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(folder / "pipe.py")
    assert having(folder) == {"kept.py", "new\tfile 新.py"}
    assert having(folder, "otter") == {"edited.py"}
    repository.git("checkout", ".")
    assert having(folder, "otter") == set()
    assert having(folder) == {"kept.py", "edited.py", "deleted.py", "new\tfile 新.py"}


def test_work_trees_share_what_is_indexed_and_keep_their_own_edits(repository, tmp_path):
    index_of(repository.folder).update()
    repository.git("worktree", "add", str(other := tmp_path / "other"))
    assert index_of(other).search([], 0).unread == 0
    (other / "edited.py").write_text("otter\n")
    assert (having(other, "otter"), having(repository.folder, "otter")) == ({"edited.py"}, set())


def test_out_of_time_it_says_what_is_left_and_goes_on_the_next_time(repository):
    assert [index_of(repository.folder).search([], 0).unread for _ in range(5)] == [3, 2, 1, 0, 0]


def test_a_file_written_after_it_was_listed_is_not_stored_under_its_old_key(repository):
    files, edited = (
        CodeFiles(repository.folder, time.monotonic() + 60),
        repository.folder / "edited.py",
    )
    while files.content("edited.py", 100) == b"walrus\n":  # Until the file system's clock ticks.
        edited.write_text("walrus\n")
    assert (files.content("edited.py", 100), files.content("kept.py", 100)) == (None, b"walrus\n")


@pytest.mark.parametrize("kept_bytes", [0, 5000])
def test_a_damaged_index_is_made_anew(repository, kept_bytes):
    index_of(repository.folder).update()
    file = database(repository)
    file.write_bytes(file.read_bytes()[:kept_bytes] + b"rubbish" * 2000)
    assert len(having(repository.folder)) == 3
    assert b"rubbish" not in file.read_bytes()


def test_where_no_index_can_be_kept_a_search_still_reads_the_files(repository):
    (repository.folder / ".git/brain").write_text("")
    assert len(having(repository.folder)) == 3
    with pytest.raises(OSError, match="brain"):
        index_of(repository.folder).update()


def test_a_search_does_not_wait_for_a_writer(repository):
    index_of(repository.folder).update()
    (repository.folder / "new.py").write_text("walrus\n")
    with closing(sqlite3.connect(database(repository))) as writer:
        writer.execute("BEGIN IMMEDIATE")
        code = index_of(repository.folder).search(["walrus"], 0.01)
    assert (len(code.counts["walrus"]), code.unread) == (3, 1)


def test_agents_that_index_at_once_count_each_file_once(repository, monkeypatch):
    monkeypatch.setattr(code_index, "_BATCH_TERMS", 20)
    monkeypatch.setattr(code_index, "_BLOCK", 16)
    for n in range(1, 100):
        (repository.folder / f"{n}.py").write_text("otter\n" * n)
    with ThreadPoolExecutor() as pool:
        list(pool.map(CodeIndex.update, [index_of(repository.folder) for _ in range(4)]))
    found = index_of(repository.folder).search(["otter"], 0).counts["otter"]
    assert found == {f"{n}.py": n for n in range(1, 100)}


def test_outdated_versions_do_not_pile_up(repository, monkeypatch):
    monkeypatch.setattr(code_index, "_SPARE_VERSIONS", 0)
    for n in range(15):
        (repository.folder / "edited.py").write_text("otter " * n)
        index_of(repository.folder).update()
    with closing(sqlite3.connect(database(repository))) as db:
        assert db.execute("SELECT count(*) FROM versions").fetchone()[0] <= 9
    assert having(repository.folder) == {"kept.py", "deleted.py"}
