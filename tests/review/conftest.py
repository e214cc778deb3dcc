import pytest

from tests.repositories import git, new_repository


def queue(agent, **arguments):
    return agent.call("review", **arguments)["items"]


def reasons(agent):
    return [(item["id"], item["reason"]) for item in queue(agent)]


def settle(agent, item_id, action):
    result = agent.call("review", id=item_id, action=action)
    assert result["success"], result
    return result


def refusal(agent, item_id, action):
    result = agent.call("review", id=item_id, action=action)
    assert not result["success"], result
    return result["error"]


def decide(agent, topic, content):
    return agent.call("save_decision", topic=topic, content=content)["memoryId"]


def write_code(repository, retries, name="net.py"):
    source = f"def fetch_page():\n    return {retries}\n\n\ndef other():\n    return 0\n"
    (repository / name).write_text(source)


@pytest.fixture
def repository(tmp_path):
    made = new_repository(tmp_path / "shop")
    write_code(made, 3)
    git(made, "add", ".")
    git(made, "commit", "-m", "Fetch pages")
    return made


@pytest.fixture
def coder(brain, project, repository):
    return brain.agent(project, "coder", cwd=repository)
