"""`brain project`, as a person and a script use it."""

import json
import os
import pty
import subprocess

import pytest

from brain.core.project_names import Refused, check_name, choose
from brain.schemas.projects import Project
from brain.workspace.project import project_of
from tests.harness import BRAIN
from tests.repositories import git, new_repository
from tests.servers import sql


def test_repositories_of_one_name_are_told_apart(brain, ask, listed, project, tmp_path):
    ours, theirs = (new_repository(tmp_path / owner / project) for owner in ("ours", "theirs"))
    git(ours, "worktree", "add", tmp_path / "side")
    ask(tmp_path / "side", "remember", content="Tiles are cached.")
    ask(ours, "task_update", title="Draw the coast")
    ask(theirs, "save_decision", topic="Units", content="Metres.")
    ask(new_repository(tmp_path / "only-looked-at"), "list")

    lines = [line for line in brain.run("project", "list").stdout.splitlines() if project in line]
    assert {(line.split()[1], line.split()[-1]) for line in lines} == {
        (project_of(top), str(top)) for top in (ours, theirs)
    }
    found = listed()
    keys = ("name", "memories", "decisions", "tasks")
    assert [found[project_of(ours)][key] for key in keys] == [project, 1, 0, 1]
    assert [found[project_of(theirs)][key] for key in keys] == [project, 1, 1, 0]
    assert project_of(tmp_path / "only-looked-at") not in found

    refused = brain.run("project", "delete", project, "--yes", check=False)
    assert refused.returncode == 1
    assert all(f"({project_of(top)})  {top}" in refused.stderr for top in (ours, theirs))
    renamed = brain.run("project", "rename", ".", f"{project}-2", "--json", cwd=theirs)
    assert json.loads(renamed.stdout)["project"]["id"] == project_of(theirs)


def test_a_project_without_a_name_gets_it_when_it_is_next_read(brain, ask, listed, tmp_path):
    top = new_repository(tmp_path / "atlas")
    ask(project_of(top), "remember", content="Stored under the bare id.")
    before = listed()[project_of(top)]
    assert (before["name"], before["folders"]) == (project_of(top), [])
    ask(top, "recall", query="bare")
    after = listed()[project_of(top)]
    assert (after["name"], after["folders"]) == ("atlas", [str(top)])
    assert after["lastUsed"] > before["lastUsed"]


def test_after_a_rename_every_name_reaches_the_same_data(brain, ask, texts, project, tmp_path):
    top, first, second = new_repository(tmp_path / project), f"{project} 一", f"{project}-2"
    running = brain.agent(cwd=top)
    running.remember("Before.")
    assert running.call("lock_acquire", filePath="a.py")["success"]
    assert "now reaches it" in brain.run("project", "rename", project, first).stdout
    assert ask(top, "rename_project", project=first, name=second)["project"]["name"] == second

    running.remember("After.")
    ask(first, "remember", content="Under the old name.")
    git(tmp_path, "clone", top, "clone")
    for place in (top, tmp_path / "clone", first, second, project_of(top)):
        assert texts(place) == ["After.", "Before.", "Under the old name."]
    assert not ask(second, "lock_acquire", filePath="a.py")["success"]

    ask(other := f"{project}-other", "remember", content="Elsewhere.")
    for taken in (first, second, project_of(top)):
        assert "merge" in ask(top, "rename_project", project=other, name=taken)["error"]
    assert texts(other) == ["Elsewhere."]


def test_delete_says_what_would_go_and_asks(brain, ask, texts, project):
    def answer(word):
        ours, theirs = pty.openpty()
        os.write(ours, word)
        command = [*BRAIN, "project", "delete", project]
        done = subprocess.run(command, stdin=theirs, env=brain.env, capture_output=True, text=True)
        os.close(ours)
        os.close(theirs)
        return done

    ask(project, "save_decision", topic="Units", content="Metres.")
    unasked = brain.run("project", "delete", project, stdin="y\n", check=False)
    assert unasked.returncode == 1 and "--yes" in unasked.stderr
    declined = answer(b"\n")
    assert declined.returncode == 1 and "1 memory (1 decision)" in declined.stderr
    assert texts(project) == ["Units: Metres."]
    assert answer(b"y\n").returncode == 0
    assert sql(brain, "SELECT 1 FROM scopes WHERE project = $1", project) == []


API = Project(id="git-0123456789ab", name="api", aliases=["legacy"], memories=1)
SET = Project(id="web", name="web", tasks=1)
EMPTY = Project(id="git-ba9876543210", name="api")


def test_a_name_means_what_the_setting_would_reach_and_then_what_is_listed():
    namesake = Project(id="dir-0123456789ab", name="web", memories=1)
    known = [EMPTY, namesake, API, SET]
    assert [choose(name, known) for name in ("api", "legacy", "web", EMPTY.id)] == [
        *(API, API, SET, EMPTY)
    ]
    with pytest.raises(Refused, match="No project") as refused:
        choose("AIP", known)
    assert refused.value.candidates == [API, namesake, SET]


@pytest.mark.parametrize("name", ["api", "legacy", "*", "a,b", "a\nb", ".", "/srv", EMPTY.id])
def test_names_that_a_project_cannot_have(name):
    with pytest.raises(Refused):
        check_name(name, SET, [API, SET, EMPTY])
