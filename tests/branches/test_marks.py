"""The marks that agents see on memories from branches."""

from tests.branches.clones import Clone
from tests.harness import eventually


def test_a_branch_is_marked_until_merged_and_its_fate_reaches_the_team(brain, project, tmp_path):
    repo = Clone.started(tmp_path / "repo")
    author, outsider = brain.agent(project, "a", cwd=repo.folder), brain.agent(project, "b")
    repo.git("checkout -b feat").commit("a.py")
    kept = author.call("save_decision", topic="Queue", content="Jobs go through Redis")["memoryId"]
    habit = author.remember("Likes short replies", area="preference")
    repo.git("checkout -b trial main").commit("b.py")
    lost = author.call("save_decision", topic="Cache", content="Pages sit in Varnish")["memoryId"]

    def marks(agent):
        items = agent.call("list")["items"]
        return {item["id"]: (item.get("branch"), item.get("abandoned")) for item in items}

    open_ = {kept: ("feat", None), lost: ("trial", None), habit: (None, None)}
    assert marks(author) == marks(outsider) == open_
    repo.merge("squash").git("branch -D feat trial")
    settled = {kept: (None, None), lost: ("trial", True), habit: (None, None)}
    assert marks(author) == settled
    eventually(lambda: marks(outsider) == settled)
    for agent in (author, outsider):
        injection = agent.call("inject")["injection"]
        assert "Redis" in injection
        assert "Varnish" not in injection
