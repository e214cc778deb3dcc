import asyncio
import fcntl
import json
from contextlib import asynccontextmanager, suppress

import pytest

from brain.gateway.client import Client
from brain.learning import following, git_history, sending
from brain.schemas.episodes import Episode
from brain.workspace.files import Workspace
from tests.harness import eventually
from tests.learning.histories import History


@pytest.fixture
def history(tmp_path, project):
    made = History(tmp_path / "app")
    made.commit(f"Start {project}", "src/a.py")
    return made


@asynccontextmanager
async def client_in(brain, folder):
    client = Client(brain.settings, Workspace(folder), source="cli")
    try:
        yield client
    finally:
        await client.close()


@pytest.fixture
def learn(brain):
    """What `brain learn git` does, without the second that a command takes to start."""

    async def run(folder, on_progress):
        async with client_in(brain, folder) as client:
            return await git_history.learn(client, brain.settings, on_progress)

    return lambda history, on_progress=lambda _: None: asyncio.run(run(history.folder, on_progress))


def events(agent, **arguments):
    return {event["id"]: event for event in agent.call("history", limit=50, **arguments)["events"]}


def test_the_command_learns_repeats_reports_and_undoes(brain, history):
    pool = history.commit("Add a pool", "src/pool.py")
    revert = history.commit(f'Revert "Add a pool"\n\nThis reverts commit {pool[:8]}.\nIt leaks.')
    odd = history.forge(b"Odd", paths=[b"\xff"])
    done = brain.run("learn", "git", cwd=history.folder / "src")
    assert done.stdout.startswith(f"Learned 4 commits.\nCould not be read: 1.\n  {odd}: Left out")
    assert "Read 4 commits" in done.stderr
    agent = brain.agent(cwd=history.folder)
    assert events(agent, file="src/pool.py")[pool]["revertedBy"] == revert
    again = json.loads(brain.run("learn", "git", "--json", cwd=history.folder).stdout)
    assert (again["added"], again["updated"], again["unreadable"]) == (0, 0, [])
    assert brain.run("learn", cwd=history.folder).stdout.startswith("4 commits. Followed.")
    assert "Removed 4 commits" in brain.run("learn", "git", "--undo", cwd=history.folder).stdout
    assert not events(agent)
    assert not following.followed(brain.settings.home, Workspace(history.folder).project, None)


def test_outside_a_repository_it_says_so(brain, tmp_path):
    done = brain.run("learn", "git", "--json", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "is not in a git repository" in json.loads(done.stdout)["error"]


def test_an_empty_repository_and_one_that_borrows_its_objects_work(learn, history, tmp_path):
    borrower = History(tmp_path / "borrower")
    assert learn(borrower) == sending.Tally()
    alternates = borrower.folder / ".git/objects/info/alternates"
    alternates.write_text(f"{history.folder}/.git/objects\n", encoding="utf-8")
    borrower.git("reset", "--hard", history.head)
    assert learn(borrower).added == 1


def test_an_interrupted_run_resumes_where_it_was(learn, history):
    stream = "commit refs/heads/main\ncommitter a <a@b> 1800000000 +0000\ndata 4\nStep\n"
    history.git("fast-import", given=f"{stream}from {history.head}\n{stream * 699}".encode())

    def interrupt(_):
        raise InterruptedError

    with suppress(InterruptedError):
        learn(history, interrupt)
    rest = learn(history)
    assert (rest.read, rest.added) == (201, 201)


def test_rewritten_commits_go_even_after_gc_and_nobody_elses_do(brain, learn, history, tmp_path):
    start, agent = history.head, brain.agent(cwd=history.folder)
    learn(history)
    clone = History(tmp_path / "clone", cloned_from=history)
    theirs = clone.commit("Their work", "theirs.py")
    history.git("worktree", "add", "--detach", tmp_path / "tree")
    tree = History(tmp_path / "tree")
    detached, typo = tree.commit("In a work tree", "tree.py"), history.commit("Tpyo", "b.py")
    assert (learn(clone).added, learn(tree).added) == (1, 2)
    history.git("fetch", clone.folder, "main:review")
    assert (learn(history).added, set(events(agent))) == (0, {start, theirs, detached, typo})

    history.git("branch", "-D", "review")
    mended = history.commit("Typo", options=["--amend"])
    history.git("reflog", "expire", "--expire=now", "--all")
    history.git("gc", "--prune=now")
    tally = learn(history)
    assert (tally.added, tally.removed) == (1, 1)
    assert set(events(agent)) == {start, theirs, detached, mended}

    clone.git("fetch", "origin", "main:kept")
    learn(clone)
    history.git("reset", "--hard", start)
    assert (learn(history).removed, learn(clone).added) == (1, 1)


def test_a_shallow_clone_is_completed_later_and_removes_nothing(brain, learn, history, tmp_path):
    middle, last = history.commit("Middle", "b.py"), history.commit("Last", "c.py")
    clone = History(tmp_path / "clone", cloned_from=history, options=["--depth=2"])
    agent, tally = brain.agent(cwd=clone.folder), learn(clone)
    assert (tally.added, [place for place, _ in tally.unreadable]) == (2, [middle])
    assert [events(agent)[one]["files"] for one in (middle, last)] == [[], ["c.py"]]
    clone.git("fetch", "--unshallow")
    tally = learn(clone)
    assert (tally.added, tally.updated, events(agent)[middle]["files"]) == (1, 1, ["b.py"])
    clone.git("fetch", "--depth=1")
    assert (learn(clone).removed, learn(clone).removed) == (0, 0)
    assert events(agent)[last]["files"] == ["c.py"]


def test_damage_removes_nothing_and_what_is_repaired_is_learned(learn, history):
    learn(history)
    hidden, lost, _ = (history.commit(name, name) for name in ("hidden", "lost", "last"))
    path = history.object_file(lost)
    aside = path.rename(history.folder / ".git/aside")
    tally = learn(history)
    assert (tally.added, tally.removed) == (1, 0) and lost in dict(tally.unreadable)
    aside.rename(path)
    tally = learn(history)
    assert (tally.added, tally.updated, tally.unreadable) == (2, 1, []), hidden


async def test_a_refused_episode_costs_only_itself(brain, history):
    good = [Episode(id=f"c{n}", source="git", at="2025-01-01", author="a", text="x") for n in "123"]
    items = [
        good[0],
        good[1].model_copy(update={"author": ""}),
        good[2],
        sending.Bookmark("k", "3"),
    ]
    async with client_in(brain, history.folder) as client:
        tally = await sending.send(client, "commit", items)
        assert (tally.added, [place for place, _ in tally.unreadable]) == (2, ["c2"])
        assert await sending.bookmarks(client, "commit", ["k"]) == {"k": "3"}


def stop_hook(brain, history, **env):
    given = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(history.folder)}
    done = brain.run("hook", "claude-code", stdin=json.dumps(given), **env)
    assert not done.stderr


def is_updating(folder):
    with (folder / "update.lock").open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_hooks_keep_commits_current_and_leave_a_failure_for_status(brain, history):
    home, project = brain.settings.home, Workspace(history.folder).project
    folder, agent = following.folder(home, project, None), brain.agent(cwd=history.folder)
    stop_hook(brain, history)
    assert not folder.exists()
    brain.run("learn", "git", cwd=history.folder)
    stop_hook(brain, history)
    assert not (folder / "update.lock").exists()

    made = history.commit("Made in a session", "b.py")
    stop_hook(brain, history)
    eventually(lambda: made in events(agent) and not is_updating(folder))

    history.commit("Made while git is missing", "b.py")
    stop_hook(brain, history, PATH="/nowhere")
    eventually(lambda: not is_updating(folder))
    assert "git is not installed" in brain.run("learn", "status", cwd=history.folder).stdout
    stop_hook(brain, history)
    assert not is_updating(folder)
    assert "Learned 1 commit." in brain.run("learn", "update", cwd=history.folder).stdout
    assert not (folder / "commit.failed").exists()


def test_neither_a_hook_nor_an_update_starts_a_stopped_stack(unstarted, history):
    home, project = unstarted.settings.home, Workspace(history.folder).project
    following.follow(home, project, None, "commit")
    stop_hook(unstarted, history)
    assert [path.name for path in following.folder(home, project, None).iterdir()] == [
        "commit.followed"
    ]
    assert unstarted.run("learn", "update", cwd=history.folder, check=False).returncode == 1
    assert not home.state.exists()
