"""What the caller's side reads from git: others' unmerged changes, and commits of leased files."""

import shutil

import pytest

from brain.workspace.files import Workspace
from brain.workspace.git_facts import GitFacts
from brain.workspace.line_changes import lines_of, was_applied
from tests.leases.worktrees import FILE, LINES, Checkout


def facts_in(checkout, within_s=30):
    return GitFacts(Workspace(checkout.root), checkout.root.parent / "home", "project", within_s)


def collisions(checkout, path=FILE):
    """Asks twice, since the second answer comes from what was remembered."""
    first, second = facts_in(checkout), facts_in(checkout)
    first.find_collisions([path])
    second.find_collisions([path])
    assert first.worktree == second.worktree
    return [(c["branch"], c["change"], c["committed"]) for c in first.worktree["collisions"]]


@pytest.fixture
def main(tmp_path):
    return Checkout.new(tmp_path / "main")


@pytest.fixture
def mine(main):
    return main.worktree("mine")


@pytest.fixture
def theirs(main):
    return main.worktree("theirs")


EDITING, COMMITTED = [("theirs", "changed", False)], [("theirs", "changed", True)]


def test_a_change_is_seen_from_its_edit_until_it_is_undone(main, mine, theirs):
    assert collisions(mine) == []
    theirs.change(3)
    assert collisions(mine) == collisions(main) == EDITING and collisions(theirs) == []
    theirs.git("stash")
    assert collisions(mine) == []
    theirs.git("stash", "pop").commit()
    mine.change(20)
    assert collisions(mine) == COMMITTED
    assert collisions(main) == [("mine", "changed", False), *COMMITTED]
    theirs.git("revert", "--no-edit", "HEAD")
    assert collisions(mine) == []
    theirs.remove()
    assert collisions(mine) == [("theirs", "deleted", False)]
    shutil.rmtree(theirs.root)
    assert collisions(mine) == []


def test_being_behind_or_ahead_is_no_change(main, mine, theirs):
    main.change(1).write("new.py", "x").commit()
    mine.change(20).write("own.py", "x").commit()
    for path in (FILE, "new.py", "own.py"):
        assert collisions(mine, path) == []
    theirs.git("merge", "main")
    main.change(1, "again").commit()
    assert collisions(mine) == []
    main.change(2)
    assert collisions(mine) == [("main", "changed", False)]


@pytest.mark.parametrize("into", ["main", "mine"])
@pytest.mark.parametrize(
    "merge",
    [
        lambda target: target.git("merge", "--no-edit", "theirs"),
        lambda target: target.squash("theirs"),
        lambda target: (
            target.git("cherry-pick", "theirs~").change(15).commit().git("cherry-pick", "theirs")
        ),
    ],
    ids=["merge", "squash", "cherry-pick"],
)
def test_a_merged_change_is_quiet_whatever_came_before_and_after(main, mine, theirs, into, merge):
    target = main if into == "main" else mine
    theirs.change(3).commit().change(9).commit()
    target.change(25).commit()
    assert collisions(mine) == COMMITTED
    merge(target)
    assert collisions(mine) == []
    target.change(3, "rewritten since").commit()
    assert collisions(mine) == []
    theirs.change(12)
    assert collisions(mine) == EDITING


def test_a_part_that_was_merged_leaves_the_rest(main, mine, theirs):
    theirs.change(3).commit().change(9).commit()
    main.git("cherry-pick", "theirs~")
    assert collisions(mine) == COMMITTED


def test_going_back_to_an_old_version_is_a_change(main, mine):
    main.change(1).commit().change(2).commit()
    theirs = main.worktree("theirs").change(2, LINES[2].strip()).commit()
    mine.change(20).commit()
    main.worktree("older").git("reset", "--hard", "main~2").change(7)
    main.change(25).commit()
    assert collisions(mine) == [("older", "changed", False), *COMMITTED]
    main.squash(theirs.root.name)
    assert collisions(mine) == [("older", "changed", False)]


def test_a_merge_on_the_remote_counts(main):
    main.git("branch", "-m", "release")
    clone = main.clone("clone")
    mine, _ = clone.worktree("mine"), clone.worktree("theirs").change(3).commit()
    clone.git("push", "origin", "theirs")
    main.squash("theirs")
    assert collisions(mine) == COMMITTED
    clone.git("fetch").git("pack-refs", "--all")
    assert collisions(mine) == []


@pytest.mark.parametrize("path", ["docs/new.md", ":odd [name]*.md", "-n", "说明 é.md"])
def test_a_new_file_is_seen_until_it_is_merged(main, mine, theirs, path):
    theirs.write(path, "one\n")
    assert collisions(mine, path) == [("theirs", "added", False)]
    theirs.commit()
    main.squash("theirs").write(path, "two\n").commit()
    assert collisions(mine, path) == []


def test_what_git_would_not_commit_is_quiet(main, mine, theirs):
    theirs.write("run.log", "x").write("out/.gitignore", "*\n").write("out/a.js", "x")
    assert collisions(mine, "run.log") == collisions(mine, "out/a.js") == []
    main.git("config", "core.autocrlf", "true")
    theirs.write(FILE, "".join(LINES).replace("\n", "\r\n"))
    main.git("worktree", "add", "--no-checkout", "../unfilled")
    main.worktree("sparse").git("sparse-checkout", "set", "docs")
    main.worktree("site").git("switch", "--orphan", "pages").write("index.html", "x").commit()
    assert collisions(mine) == []


def test_a_file_is_compared_as_its_filter_would_store_it(main):
    main.git("config", "filter.loud.clean", "tr A-Z a-z").write(
        ".gitattributes", "*.py filter=loud"
    )
    mine, theirs = main.commit().worktree("mine"), main.worktree("theirs")
    theirs.change(3, "LINE 3")
    assert collisions(mine) == []
    theirs.change(3, "ANOTHER")
    assert collisions(mine) == EDITING


def test_a_bare_repository_with_sha256_ids(tmp_path):
    first = Checkout.new(tmp_path / "first", "--object-format=sha256")
    first.git("clone", "--bare", ".", "../bare.git")
    bare = Checkout(tmp_path / "bare.git")
    mine, _ = bare.worktree("mine"), bare.worktree("theirs").change(3).commit()
    assert collisions(mine) == COMMITTED


def test_without_time_for_git_nothing_is_claimed(mine, theirs):
    theirs.change(3)
    facts = facts_in(mine, within_s=0)
    facts.find_collisions([FILE])
    assert facts.worktree["collisions"] == []


@pytest.mark.parametrize(
    ("changed", "versions", "applied"),
    [
        ("a b x", ["a b", "a b y", "a b y x"], True),  # Both added a line at the end.
        ("a x", ["a b", "a x z", "q"], True),
        ("a } x }", ["a }", "a", "a x }"], True),
        ("a x y", ["a", "a x"], False),
        ("a x", ["a b", "a b x"], False),
        ("a", ["a b", "a b c", "a c"], True),
        ("a", ["a b", "a B"], False),  # One removed the line that the other rewrote.
        ("a }", ["a", "a f }"], False),
        ("b a", ["a b", "a b c"], False),
    ],
)
def test_a_change_is_known_by_the_lines_that_it_adds_and_removes(changed, versions, applied):
    first, *rest = (lines_of(text.replace(" ", "\n").encode()) for text in (changed, *versions))
    assert was_applied(first, rest) is applied


def ticket_for(checkout, path=FILE):
    facts = facts_in(checkout)
    facts.issue_tickets([path])
    return facts.worktree["tickets"][path]


def handed_in(checkout):
    facts = facts_in(checkout)
    facts.find_committed()
    facts.delivered()
    return facts.committed


@pytest.mark.parametrize("reflog", [True, False])
def test_a_ticket_is_due_once_all_of_its_file_is_committed(main, mine, theirs, reflog):
    if not reflog:
        main.git("config", "core.logAllRefUpdates", "false")
        main.git("reflog", "expire", "--expire=all", "--all")
        for logs in main.root.glob(".git/**/logs"):
            shutil.rmtree(logs)
    theirs.change(1).commit()
    ticket = ticket_for(theirs)
    theirs.write("other.py", "x").commit()
    assert handed_in(mine) == []
    theirs.change(3).git("add", "-A").git("commit", "-m", "", check=False)
    assert handed_in(mine) == []
    theirs.change(4).git("commit", "-m", "A part")
    assert handed_in(mine) == [] and ticket_for(theirs) == ticket
    theirs.commit()
    assert handed_in(mine) == [ticket] and handed_in(theirs) == []
    assert ticket_for(theirs) != ticket


def test_only_a_commit_or_the_work_trees_removal_makes_a_ticket_due(main, theirs):
    clone, ticket, new = main.clone("clone"), ticket_for(theirs), ticket_for(theirs, "new.py")
    main.change(20).commit()
    theirs.change(3).git("stash").git("merge", "main")
    assert handed_in(main) == []
    theirs.git("stash", "pop").commit().git("switch", "--detach", "main")
    assert handed_in(clone) == [ticket]
    main.git("worktree", "remove", theirs.root)
    assert handed_in(main) == [new]


def test_an_edit_is_reported_only_while_it_is_real_and_not_on_the_remote(main):
    def reported():
        facts = facts_in(clone)
        facts.report()
        return facts.worktree["unmerged"]

    clone = main.clone("clone").git("switch", "-c", "work")
    assert reported() is None
    facts_in(clone).announce([FILE, ".gitignore", "run.log", "/etc/elsewhere"])
    assert reported() == {}
    clone.change(3).write("run.log", "x").write("unannounced.py", "x")
    assert reported() == Workspace(clone.root).look([FILE], contents=True)
    clone.remove("run.log").remove(".gitignore").commit().git("push", "origin", "work")
    assert reported().keys() == {FILE, ".gitignore"} and reported()[".gitignore"] == "deleted"
    main.squash("work")
    clone.git("fetch")
    assert reported() == {}
