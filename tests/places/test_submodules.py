"""What was saved under a submodule's own project: by a clone of it, or by an earlier release."""

import pytest

from brain.gateway.http.auth import caller_under
from brain.schemas.access import Grant
from brain.schemas.errors import Forbidden
from tests.places.test_leases import patch
from tests.repositories import add_submodule, git, new_repository


@pytest.fixture
def library(tmp_path):
    top = new_repository(tmp_path / "units")
    (top / "metres.py").write_text("FOOT = 0.3048\n")
    git(top, "add", ".")
    git(top, "commit", "-m", "Add metres")
    return top


@pytest.fixture
def submodule(tmp_path, library):
    return add_submodule(new_repository(tmp_path / "maps"), library, "third/units")


def test_both_projects_are_read_inside_a_submodule(brain, library, submodule):
    alone, inside = (brain.agent(cwd=folder) for folder in (library, submodule))
    note = alone.remember("The survey foot differs from this one.", files=["metres.py"])
    decision = alone.call("save_decision", topic="Rounding", content="Half to even.")["memoryId"]
    own = inside.remember("Tiles are cached for a week.", files=["metres.py"])
    above = brain.agent(cwd=submodule.parent.parent)
    alone.until_embedded()

    for agent in (inside, above):
        assert {item["id"] for item in agent.call("list")["items"]} == {note, decision, own}
        for tool in ("search", "recall", "semantic_recall"):
            assert agent.found("survey foot", tool)[0] == note
        assert agent.found("survey foot", file="third/units/metres.py")[0] == note
        assert agent.found("survey foot", file="third/units/feet.py") == []
        assert agent.call("get", id=note)["files"] == ["third/units/metres.py"]
        assert "survey foot" in agent.call("inject")["injection"]
    assert "survey foot" in inside.call("inject", task="survey foot")["injection"]
    assert not alone.call("get", id=own)["success"]

    assert "stale" not in patch(brain, submodule, "metres.py")["additionalContext"]
    (submodule / "metres.py").write_text("FOOT = 0.3\n")
    for path in ("third/units/metres.py", "**/*.py"):
        notes = above.call("lock_acquire", filePath=path)["notes"]
        assert {(n["id"], n["stale"]) for n in notes} == {(note, True), (own, True)}
    assert above.call("lock_acquire", filePath="metres.py")["notes"] == []
    assert "stale" not in alone.call("get", id=note)
    assert alone.call("lock_acquire", filePath="metres.py")["success"]

    inside.call("save_decision", topic="Rounding", content="Half up.")
    assert "Half to even" not in inside.call("inject")["injection"]
    assert "Half to even" in alone.call("inject")["injection"]


def test_a_library_is_read_from_above_as_soon_as_it_is_added(brain, library, tmp_path):
    note = brain.agent(cwd=library).remember("The survey foot differs from this one.")
    add_submodule(above := new_repository(tmp_path / "atlas"), library, "units")
    assert brain.agent(cwd=above).found("survey foot", "recall") == [note]


def test_a_submodules_memory_is_corrected_and_forgotten_where_it_is(brain, library, submodule):
    alone, inside = (brain.agent(cwd=folder) for folder in (library, submodule))
    first = alone.remember("A foot is 0.3 m.", files=["metres.py"])
    second = inside.remember("A foot is 0.3048 m.", supersedes=first)
    third = inside.remember("It is exact.", supersedes=second, files=["metres.py", "../a.md"])
    assert alone.call("get", id=second)["files"] == ["metres.py"]
    assert "stale" not in alone.call("get", id=second)
    assert inside.call("get", id=third)["files"] == ["third/units/metres.py", "third/a.md"]
    (submodule / "metres.py").write_text("FOOT = 1\n")
    assert inside.call("get", id=second)["stale"]

    steps = {"task": "Convert the survey data", "success": True, "steps": ["Read it", "Scale it"]}
    capsule = alone.call("record_outcome", **steps)["capsuleId"]
    assert inside.call("record_outcome", capsuleId=capsule, **steps)["capsuleId"] == capsule

    assert len(inside.call("forget", id=third, allVersions=True)["erased"]) == 3
    assert [item["id"] for item in alone.call("list")["items"]] == [capsule]


def test_a_token_reads_only_its_submodules_and_leases_only_from_its_projects():
    grant = Grant(name="ci", role="write", projects=["maps", "units"])
    claimed = {"project": "maps", "agent": "a", "session": "s-1"}
    caller = caller_under(grant, claimed | {"submodules": {"units": "u", "payroll": "p"}})
    assert caller.submodules == {"units": "u"}
    assert caller_under(grant, claimed | {"ownProject": "units"}).project == "maps"
    for other in ("project", "ownProject"):
        with pytest.raises(Forbidden, match="not payroll"):
            caller_under(grant, claimed | {other: "payroll"})
