"""What a folder has stored follows it into git, and only then."""

import json
import shutil

import pytest

from brain.workspace.project import project_of
from tests.harness import eventually
from tests.repositories import add_submodule, git, new_repository


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "garden").mkdir()
    return tmp_path / "garden"


def clone_from_afar(top, to):
    """With nothing that leads back to the repository, as from a server."""
    git(top, "clone", top, to)
    git(to, "remote", "set-url", "origin", "https://example.com/garden.git")
    return to


def test_a_running_agent_and_its_work_follow_git_init(brain, ask, texts, listed, folder, tmp_path):
    agent, before = brain.agent(name="gardener", cwd=folder), project_of(folder)
    agent.remember("Beans like sun.")
    task = agent.call("task_update", title="Dig", claim=True)["taskId"]
    agent.call("lock_acquire", filePath="beds.txt")
    git(folder, "init")
    eventually(lambda: before not in listed())  # With no call from anyone there.

    agent.remember("Ferns like shade.")
    assert texts(folder) == texts(before) == ["Beans like sun.", "Ferns like shade."]
    assert not ask(folder, "lock_acquire", filePath="beds.txt")["success"]
    assert agent.call("task_update", taskId=task, status="completed")["success"]
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    assert len(texts(clone_from_afar(folder, tmp_path / "clone"))) == 2
    assert listed()[project_of(folder)]["name"] == "garden"


def test_the_first_hook_after_git_init_injects_what_was_stored(brain, ask, folder):
    ask(folder, "save_decision", topic="Soil", content="Loam only.")
    new_repository(folder)
    event = {
        "hook_event_name": "SessionStart",
        "session_id": folder.parent.name,
        "cwd": str(folder),
    }
    assert "Loam only" in brain.run("hook", "claude-code", stdin=json.dumps(event)).stdout


def test_a_clone_that_is_used_first_finds_it_too(ask, texts, folder, tmp_path):
    ask(folder, "remember", content="Before git.")
    clone = clone_from_afar(new_repository(folder), tmp_path / "clone")
    assert texts(clone) == texts(folder) == ["Before git."]


def test_a_checkout_and_its_clone_that_have_parted_are_joined(ask, texts, folder, tmp_path):
    """As an earlier release leaves them, with the ids that it gives."""
    git(folder, "init")
    (folder / ".git/brain-project").write_text(f"git-{tmp_path.stat().st_mtime_ns % 16**12:012x}\n")
    ask(project_of(folder), "remember", content="Before the first commit.")
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    clone = clone_from_afar(folder, tmp_path / "clone")
    ask(clone, "remember", content="In the clone.")
    assert texts(folder) == texts(clone) == ["Before the first commit.", "In the clone."]


def test_subfolders_follow_with_their_files_unless_they_stay_apart(ask, texts, folder):
    for name in ("beds/north", "scratch", "shed"):
        (folder / name).mkdir(parents=True)
        (folder / name / "plan.txt").write_text("rows\n")
        saved = ask(folder / name, "remember", content=f"About {name}.", files=["plan.txt"])
    (folder / ".gitignore").write_text("scratch/\n")
    new_repository(folder / "shed")
    git(folder, "init")

    assert texts(folder) == ["About beds/north."]
    (hit,) = ask(folder, "search", query="north", file="beds/north/plan.txt")["results"]
    assert hit["files"] == ["beds/north/plan.txt"] and "stale" not in hit
    assert ask(folder / "shed", "get", id=saved["id"])["files"] == ["plan.txt"]


def test_a_name_and_a_merge_outlast_git_init(ask, texts, listed, project, tmp_path):
    named, merged = tmp_path / "named", tmp_path / "merged"
    for place in (named, merged):
        place.mkdir()
        ask(place, "remember", content=f"In {place.name}.")
    ask(named, "rename_project", project=project_of(named), name=project)
    ask(named, "merge_project", project=project_of(merged), into=project)
    for place in (named, merged):
        assert texts(new_repository(place)) == texts(project) == ["In merged.", "In named."]
    assert listed()[project_of(named)]["name"] == project


def test_nothing_follows_into_a_repository_of_dotfiles(ask, texts, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    (folder / "taxes").mkdir()
    for place in (folder, folder / "taxes"):
        ask(place, "remember", content="Private.")
    assert texts(new_repository(folder)) == []


@pytest.mark.parametrize("how", ["cloned", "moved"])
def test_nothing_follows_into_another_repository_at_the_path(ask, texts, folder, tmp_path, how):
    before, other = project_of(folder), new_repository(tmp_path / "other")
    ask(folder, "remember", content="Of the garden.")
    ask(other, "remember", content="Of the other.")
    folder.rmdir()
    git(tmp_path, "clone", other, folder) if how == "cloned" else other.rename(folder)
    assert (texts(folder), texts(before)) == (["Of the other."], ["Of the garden."])


def test_a_path_is_free_once_its_repository_has_left(ask, texts, folder, tmp_path):
    ask(folder, "remember", content="Of the first.")
    git(folder, "init")
    assert texts(folder) == ["Of the first."]
    shutil.move(folder, tmp_path / "first")
    folder.mkdir()
    assert texts(folder) == []
    ask(folder, "remember", content="Of the second.")
    git(folder, "init")
    assert (texts(tmp_path / "first"), texts(folder)) == (["Of the first."], ["Of the second."])


@pytest.mark.parametrize("was", ["a folder", "a repository"])
def test_memories_and_work_follow_a_folder_that_becomes_a_submodule(
    brain, ask, listed, folder, was
):
    seeds = folder / "seeds"
    seeds.mkdir()
    if was == "a repository":
        new_repository(folder), new_repository(seeds)
    agent = brain.agent(cwd=seeds)
    saved = agent.remember("Sow in March.", files=["list.txt"])
    task = agent.call("task_update", title="Order seeds")["taskId"]
    if was == "a folder":
        new_repository(seeds), new_repository(folder)
    add_submodule(folder, "./seeds", "seeds")
    git(folder, "submodule", "absorbgitdirs")

    assert agent.call("get", id=saved)["files"] == ["seeds/list.txt"]
    assert ask(folder, "get", id=saved)["files"] == ["seeds/list.txt"]
    assert agent.call("task_update", taskId=task, claim=True)["success"]
    assert ask(folder, "task_status", taskId=task)["tasks"][0]["status"] == "in_progress"
    assert ask(folder, "get", id=agent.remember("Said in the submodule."))["success"]
    assert listed()[project_of(seeds)]["name"] == "seeds"


def test_a_library_that_is_used_elsewhere_keeps_its_work(ask, folder, tmp_path):
    saved = ask(folder, "remember", content="Sow in March.")["id"]
    ask(folder, "task_update", title="Order seeds")
    inside = add_submodule(new_repository(tmp_path / "farm"), new_repository(folder), "garden")
    assert ask(inside, "get", id=saved)["success"]
    assert [len(ask(place, "task_status")["tasks"]) for place in (inside, folder)] == [0, 1]
