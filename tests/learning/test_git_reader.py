import os
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.learning.commits import Commit
from brain.learning.repository import Repository
from tests.learning.histories import History

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "app")


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_commits_come_oldest_first_with_their_files_and_renames(tmp_path, hashes):
    history = History(tmp_path, options=[f"--object-format={hashes}"])
    assert history.read() == ({}, {})
    first = history.commit("Start", "src/a.py", "b.py")
    history.git("mv", "src/a.py", "src/c.py")
    history.git("rm", "b.py")
    second = history.commit("Tidy up\n\nIt was a mess.", "src/c.py")
    history.git("notes", "add", "-m", "A note")
    (tmp_path / "src/c.py").write_text("stashed", encoding="utf-8")
    history.git("stash")
    history.git("update-ref", "refs/tool/x", history.git("commit-tree", "HEAD^{tree}", "-m", "x"))
    episodes, unreadable = history.read()
    assert (list(episodes), unreadable) == ([first, second], {})
    assert episodes[first].files == ["b.py", "src/a.py"]
    tidy = episodes[second]
    assert (tidy.text, tidy.author, tidy.at.year) == ("Tidy up\n\nIt was a mess.", "test", 2023)
    assert (tidy.files, tidy.renames) == (["b.py", "src/c.py"], {"src/a.py": "src/c.py"})


def test_a_private_span_stays_out_but_a_mention_of_the_tag_does_not(history):
    made = history.commit("Bill <private>Marlow</private> and honour <private> tags", "a")
    assert history.read()[0][made].text == "Bill [private] and honour <private> tags"


def test_of_remote_branches_only_the_default_is_read(history, tmp_path):
    first = history.commit("Start", "a")
    clone = History(tmp_path / "clone", cloned_from=history)
    later = history.commit("Go on", "a")
    history.git("checkout", "-b", "draft")
    history.commit("A draft", "b")
    clone.git("fetch")
    assert list(clone.read()[0]) == [first, later]


@pytest.mark.parametrize(
    ("parents", "message", "text"),
    [
        (1, "Fix\n\nSigned-off-by: a <a@b>\nChange-Id: I12\nFixes: #3", "Fix\n\nFixes: #3"),
        (1, "Fix\n\nCaused-by: a race\nHelped-by: b <b@c>", "Fix\n\nCaused-by: a race"),
        (1, "Merge settings", "Merge settings"),
        (2, "Merge branch 'main' into x", ""),
        (2, "Merge branch 'x'\n\n# Conflicts:\n#\ta.py", ""),
        (2, "Merge branch 'x'\n\n* x:\n  One\n  Two", ""),
        (2, "Merge remote-tracking branch 'origin/main'", ""),
        (2, "merge with stable", ""),
        (2, "Merge pull request #7 from a/b", ""),
        (2, "Merge pull request #7 from a/b\n\nCache the index", "Cache the index (#7)"),
        (2, "Merge branch 'x' into 'main'\n\nCache the index", "Cache the index"),
        (2, "Merge the new parser, which is faster", "Merge the new parser, which is faster"),
    ],
)
def test_what_tools_add_to_a_message_is_dropped(parents, message, text):
    assert Commit("id", "tree", ["p"] * parents, "a", NOW, message).text == text


@given(st.lists(st.sampled_from([b"author ", b"encoding ", b"\n", b"<", b"> 9"]) | st.binary()))
def test_any_bytes_parse_as_a_commit(parts):
    commit = Commit.parse("id", b"".join(parts), NOW)
    assert 1970 <= commit.at.year <= 2027
    assert len(commit.text) <= len(commit.message)


def test_a_merge_is_learned_only_if_it_says_something(history):
    history.commit("Start", "a")
    history.git("checkout", "-b", "cache")
    history.commit("wip", "cache.py")
    history.git("checkout", "main")
    history.commit("Other work", "other.py")
    history.git("checkout", "cache")
    routine = history.merge("main", "Merge branch 'main' into cache")
    history.git("checkout", "main")
    history.commit("More work", "more.py")
    history.git("checkout", "cache")
    explained = history.merge("main", "Merge branch 'main' into cache\n\nKeep both locks.")
    history.git("checkout", "main")
    request = history.merge("cache", "Merge pull request #7 from a/cache\n\nCache the index")
    episodes, unreadable = history.read()
    assert routine not in episodes and not unreadable
    assert (episodes[explained].text, episodes[explained].files) == ("Keep both locks.", [])
    assert episodes[request].files == ["cache.py"]


def test_reverts_of_every_form_are_resolved_to_full_ids(history):
    history.commit("feat: poll the queue", "old")
    poll, pool = history.commit("feat: poll the queue", "a"), history.commit("Add a pool (#4)", "b")
    history.git("checkout", "-b", "side")
    side = history.commit("Try a side road", "c")
    history.git("checkout", "main")
    merge = history.merge("side", "Merge branch 'side'")
    expected = {
        f'Revert "Add a pool"\n\nThis reverts commit {pool}.\n\nIt leaks.': [pool],
        f"Back out\n\nThis reverts\ncommit {poll[:7].upper()} (feat: poll, 2023-01-01).": [poll],
        f"Undo both\n\nThis reverts commits {poll[:9]} and {pool[:12]}.": [poll, pool],
        'Revert "Add a pool" (#9)': [pool],
        "revert: feat: poll the queue": [poll],
        f"revert(db): too slow\n\nRefs: {pool[:7]}": [pool],
        f'Revert "Add a pool (#4)"\n\nThis reverts commit {"1" * 40}.': [pool],
        f'Revert "Out of sight"\n\nThis reverts commit {"2" * 40}.': ["2" * 40],
        f"Revert \"Merge branch 'side'\"\n\nThis reverts commit {merge}, reversing": [side],
        f"Explain why we never revert {pool}": [],
        'Revert "Comes later"': [],
        "Comes later": [],
    }
    made = {history.commit(message): message for message in expected}
    episodes, _ = history.read()
    found = {message: sorted(episodes[one].reverts) for one, message in made.items()}
    assert found == {message: sorted(ids) for message, ids in expected.items()}
    assert episodes[next(iter(made))].text.endswith("It leaks.")


@pytest.mark.parametrize("message", ["Roll back the upgrade", "db: revert pooling", "回滚升级"])
def test_a_revert_in_its_authors_words_is_known_by_its_changes(history, message):
    history.commit("Start", "a b")
    tried = history.commit("Upgrade", "a b", "new")
    history.commit("Something else", "c")
    history.git("revert", "--no-commit", tried)
    revert, unlike, empty = (history.commit(message, *paths) for paths in ([], ["c"], []))
    episodes, _ = history.read()
    assert [episodes[one].reverts for one in (revert, unlike, empty)] == [[tried], [], []]


def test_odd_messages_authors_and_dates_are_read(history):
    history.commit("Start", "a")
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    texts = {
        history.forge("修复缓存".encode("gbk"), headers=b"encoding GBK\n"): "修复缓存",
        history.forge(b"caf\xe9 \xe2\x9c\x93", headers=b"encoding no-such\n"): "caf\ufffd ✓",
        history.forge(b"a\0b\r\nc"): "a\ufffdb\nc",
        history.forge(b""): "",
        history.forge(b"Signed", headers=b"gpgsig -----BEGIN\n \n parent x\n -----END\n"): "Signed",
        history.forge(b"x " * 100_000): "x " * 2999 + "x…",
    }
    secret = history.forge(f"Use {key} for now".encode())
    people = {
        history.forge(b"x", author=b" <> 99999999999999999999 +0000"): ("unknown", 1970),
        history.forge(b"x", author=b" <a@b> -5 +9999"): ("a@b", 1970),
        history.forge(b"x", author=b"Ren\xe9 <r@b> 9999999999 +0000"): ("Ren\ufffd", 1970),
        history.forge(b"x", author=b"nothing of the kind"): ("unknown", 1970),
    }
    episodes, unreadable = history.read()
    assert {one: episodes[one].text for one in texts} == texts and not unreadable
    assert {one: (episodes[one].author, episodes[one].at.year) for one in people} == people
    assert key not in episodes[secret].text and "REDACTED" in episodes[secret].text


def test_huge_commits_and_odd_paths_cost_only_the_names_that_cannot_be_kept(history):
    history.commit("Start")
    odd = history.forge(b"Odd", paths=[b"a\nb", "é 中".encode(), b"\xff", b"x" * 2000, b" ", b"R1"])
    history.forge(b"Clear", paths=[])
    large = history.forge(b"Vendor", paths=[b"f%d" % n for n in range(5000)])
    huge = history.forge(b"More", paths=[b"f%d" % n for n in range(15_001)])
    episodes, unreadable = history.read()
    assert set(episodes[odd].files) == {"a\nb", "é 中", "R1"}
    assert "3 of its 6 files" in unreadable[odd]
    assert len(episodes[large].files) == 5000 and large not in unreadable
    assert len(episodes[huge].files) == 10_000 and "1 of its 10,001" in unreadable[huge]


def test_the_users_configuration_changes_nothing(history, tmp_path):
    history.commit("Café", "é.py", "z.py")
    history.git("mv", "é.py", "b.py")
    history.commit("Move it", "z.py")
    before = history.read()
    (history.folder / ".mailmap").write_text("Other <o@p> <test@example.com>", encoding="utf-8")
    (tmp_path / "order").write_text("z.py", encoding="utf-8")
    settings = {
        **{"log.showSignature": "true", "color.ui": "always", "diff.renames": "copies"},
        **{"log.follow": "true", "log.mailmap": "true", "core.pager": "false", "core.abbrev": "5"},
        **{"i18n.logOutputEncoding": "UTF-16", "log.showRoot": "false", "format.pretty": "oneline"},
        **{"diff.orderFile": str(tmp_path / "order"), "diff.external": "false"},
    }
    for name, value in settings.items():
        history.git("config", name, value)
    assert history.read() == before


def test_a_partial_clone_fetches_nothing_and_says_what_it_lacks(history, tmp_path):
    first = history.commit("Start", "src/a.py")
    history.git("mv", "src/a.py", "src/b.py")
    moved = history.commit("Move")
    history.git("mv", "src/b.py", "src/c.py")
    edited = history.commit("Move and edit", "src/c.py")
    read = {}
    for kept in ("blob:none", "tree:0", "tree:1"):
        clone = History(tmp_path / kept, cloned_from=history, options=[f"--filter={kept}"])
        packs = set((clone.folder / ".git/objects/pack").iterdir())
        read[kept] = clone.read()
        assert set((clone.folder / ".git/objects/pack").iterdir()) == packs
        assert list(read[kept][0]) == [first, moved, edited]
    episodes, unreadable = read.pop("blob:none")
    assert episodes[moved].renames == {"src/a.py": "src/b.py"} and not unreadable
    assert episodes[edited].files == ["src/b.py", "src/c.py"]
    for episodes, unreadable in read.values():
        assert set(unreadable) == set(episodes) and "partial clone" in unreadable[first]


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_bytes(b"not zlib")])
def test_a_bad_object_costs_only_what_depends_on_it(history, damage):
    ids = [history.commit(f"Step {n}", f"src/{n}.py") for n in range(6)]
    history.git("branch", "early", ids[0])
    history.git("mv", "src/0.py", "src/moved.py")
    ids.append(history.commit("Move and edit", "src/moved.py"))
    for path in [history.object_file(n) for n in (ids[1], f"{ids[4]}:src", "HEAD:src/moved.py")]:
        path.chmod(0o644)
        damage(path)
    (history.folder / ".git/refs/heads/lost").write_text("1" * 40, encoding="ascii")
    episodes, unreadable = history.read()
    assert list(episodes) == [ids[0], *ids[2:]]
    assert set(unreadable) == {ids[1], ids[2], ids[4], ids[5]}
    assert episodes[ids[3]].files == ["src/3.py"]
    assert episodes[ids[6]].files == ["src/0.py", "src/moved.py"]
    assert Repository(history.folder).refs().broken == ["refs/heads/lost"]
