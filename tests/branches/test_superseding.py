"""What a branch supersedes stays in force elsewhere, until the branch is merged."""

import pytest

from brain.core import memory_lines, quoting
from brain.core.validity import Validity


def decide(agent, content):
    return agent.call("save_decision", topic="Job queue", content=content)


def in_force(agent):
    """Each with its branch. Every way of reading must agree."""
    page, injection = agent.call("list"), agent.call("inject")
    shown = {item["id"]: item.get("branch") for item in page["items"]}
    assert page["total"] == len(shown)
    assert {*agent.found("job queue workers", "recall")} == shown.keys()
    abandoned = {item["id"] for item in page["items"] if item.get("abandoned")}
    assert {*injection["meta"]["memoryIds"]} == shown.keys() - abandoned
    return shown


@pytest.fixture
def changed(repo, author):
    """The ids of a decision and a note on main, and of what replaces them on `feat`."""
    old = decide(author, "Never use Kafka")["memoryId"], author.remember("We run 4 workers")
    repo.git("checkout -b feat").commit("a.py")
    assert decide(author, "Use RabbitMQ")["superseded"] == old[0]
    draft = author.remember("We run 6 workers", supersedes=old[1])
    new = author.remember("We run 8 workers", supersedes=draft)
    return old, (decide(author, "Use Kafka")["memoryId"], new)


def on(branch, ids):
    return dict.fromkeys(ids, branch)


def test_each_branch_reads_what_holds_there_until_the_merge(repo, author, changed):
    old, new = changed

    def cited():
        plan = author.call("plan", task="Use Kafka for the job queue")
        return {decision["id"] for decision in plan["decisions"]}

    assert (in_force(author), cited()) == (on("feat", new), {new[0]})
    assert author.call("get", id=old[1])["supersededBy"] == new[1]
    assert old[1] in [version["id"] for version in author.call("get", id=new[1])["history"]]
    repo.git("checkout main")
    assert in_force(author) == on(None, old) | on("feat", new)
    assert old[0] in cited()
    assert "supersededBy" not in author.call("get", id=old[1])
    repo.merge("squash")
    assert in_force(author) == on(None, new)
    assert [author.call("get", id=one)["supersededBy"] for one in old] == [*new]
    assert decide(author, "Use NATS")["superseded"] == new[0]


def test_an_abandoned_branch_takes_nothing_with_it(repo, author, changed):
    old, new = changed
    repo.git("checkout main", "branch -D feat")
    assert in_force(author) == on(None, old) | on("feat", new)
    decide(author, "Use Kafka")
    author.remember("We run 8 workers")
    assert in_force(author) == on(None, new)


def test_of_two_merged_branches_the_later_decision_holds(repo, author, changed):
    repo.git("checkout -b other main").commit("b.py")
    later = decide(author, "Use NATS")["memoryId"]
    assert in_force(author)[changed[1][0]] == "feat"
    repo.merge("merge", "other").merge("merge")
    assert in_force(author) == on(None, [later, changed[1][1]])


def test_a_branch_that_goes_on_after_its_merge_leaves_the_default_alone(repo, author, changed):
    repo.merge("merge").git("checkout feat").commit("b.py")
    latest = decide(author, "Use NATS")["memoryId"]
    repo.git("checkout main")
    assert in_force(author) == on(None, changed[1]) | {latest: "feat"}


def test_a_reader_is_told_where_a_decision_has_changed(brain, project, repo, author):
    reader = brain.agent(project, "reader")
    decide(author, "Use Redis")
    reader.call("inject")
    repo.git("checkout -b feat").commit("a.py")
    decide(author, "Use Kafka")
    assert "on the unmerged branch feat" in reader.call("list")["notices"][0]
    repo.merge("merge")
    author.call("inject")
    assert "has changed. In force now" in reader.call("list")["notices"][0]


def test_forgetting_all_versions_reaches_across_branches(author, changed):
    old, new = changed
    author.call("forget", id=old[1], allVersions=True)
    assert "No decision" not in author.call("forget", id=new[0]).get("message", "")
    assert in_force(author) == {old[0]: None}


def test_an_export_keeps_it_all(brain, project, repo, changed, tmp_path):
    file, copy = tmp_path / "export.jsonl", f"{project}-copy"
    file.write_text(brain.run("export", BRAIN_PROJECT=project).stdout)
    brain.run("import", file, BRAIN_PROJECT=copy)
    reader = brain.agent(copy, cwd=repo.folder)
    assert [*in_force(reader).values()] == ["feat"] * 2
    repo.git("checkout main")
    assert sorted(in_force(reader).values(), key=bool) == [None, None, "feat", "feat"]
    repo.merge("squash")
    assert [*in_force(reader).values()] == [None] * 2


def test_a_list_that_loses_its_lines_loses_its_heading():
    gone, kept = '- "a" (x, m-1)', '- "b" (x, m-2)'

    def marked(*blocks):
        text = "\n".join(quoting.wrap(list(lines), "en") for lines in blocks)
        return memory_lines.marked(text, {"m-1": Validity(abandoned=True)}, drops_void=True)

    assert marked(["Notes:", gone]) == ""
    assert marked(["Notes:", gone, "More:", gone, kept], ["Also:", gone]) == marked(["More:", kept])
