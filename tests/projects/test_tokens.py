"""No change to projects gives a token more than it had."""

from contextlib import closing

import pytest

from brain.bus import grants
from brain.core.following import Known, Step, plan
from brain.schemas.access import Grant
from brain.schemas.projects import Alias, Follow
from brain.schemas.tool import Caller
from tests.harness import THRIFTY, running_brain
from tests.servers import sql
from tests.team.http import Visitor

TOKENS = {
    "owner": ("admin", ["*"]),
    "writer": ("write", ["*"]),
    "alpha": ("admin", ["alpha"]),
    "beta": ("write", ["beta"]),
    "later": ("write", ["unused"]),
}


@pytest.fixture(scope="module")
def team():
    """A stack of its own: once it has a token, every gateway on it asks for one."""
    with running_brain(**THRIFTY) as brain:
        for name, terms in TOKENS.items():
            sql(
                brain,
                "INSERT INTO tokens VALUES ($1, $2, $3, $4)",
                grants.hashed(name),
                name,
                *terms,
            )
        brain.url = brain.serve()
        yield brain


def test_tokens_through_a_rename_a_merge_and_a_delete(team):
    def call(token, tool, within=None, /, **arguments):
        with closing(Visitor(team.url, token).http) as http:
            body = {"tool": tool, "arguments": arguments, "caller": {"project": within}}
            return http.post("/api/call", json=body).json()

    for project in ("alpha", "beta", "gamma"):
        call("owner", "remember", project, content=f"Of {project}.")
    assert call("writer", "show_projects")["code"] == "forbidden"
    assert call("writer", "delete_project", project="beta")["code"] == "forbidden"
    assert [one["id"] for one in call("alpha", "show_projects")["projects"]] == ["alpha"]
    for tool, arguments in [
        ("merge_project", {"project": "beta", "into": "alpha"}),
        ("merge_project", {"project": "alpha", "into": "beta"}),
        ("rename_project", {"project": "beta", "name": "mine"}),
        ("rename_project", {"project": "alpha", "name": "beta"}),
        ("rename_project", {"project": "alpha", "name": "unused"}),
        ("delete_project", {"project": "beta"}),
    ]:
        reply = call("alpha", tool, **arguments)
        assert not reply["success"] and "gamma" not in str(reply)

    remote = {"BRAIN_URL": team.url, "BRAIN_TOKEN": "alpha", "BRAIN_PROJECT": "alpha"}
    team.run("project", "rename", "alpha", "omega", **remote)
    for name in ("alpha", "omega"):
        assert call("alpha", "list", name)["total"] == 1
    with closing((visitor := Visitor(team.url, "alpha", **{"X-Brain-Project": "omega"})).http):
        assert visitor.call("list")["total"] == 1
    assert call("beta", "list", "omega")["code"] == "forbidden"

    assert call("owner", "merge_project", project="beta", into="omega")["lockedOut"] == ["beta"]
    for tool in ("list", "lock_list"):
        assert "merged" in call("beta", tool)["error"]
    assert call("alpha", "list", "beta")["total"] == 2
    assert call("alpha", "delete_project", project="omega")["success"]
    assert [one["id"] for one in call("owner", "show_projects")["projects"]] == ["gamma"]


FOLDER, PINNED, ROOT = "dir-aaaaaaaaaaaa", "git-bbbbbbbbbbbb", "git-cccccccccccc"
INITIALISED = Follow(project=PINNED, folders={FOLDER: "."})
COMMITTED = Follow(project=PINNED, first_commit=ROOT, provisional=True)
BOTH = [FOLDER, PINNED, ROOT]


@pytest.mark.parametrize(
    ("asked", "holding", "role", "own", "others", "step", "remarked"),
    [
        (INITIALISED, [FOLDER], "write", BOTH, None, Step("folder", FOLDER, PINNED), False),
        (INITIALISED, [FOLDER], "admin", [PINNED], None, None, False),
        (INITIALISED, [FOLDER], "admin", [FOLDER], None, None, False),
        (INITIALISED, [FOLDER], "admin", None, [PINNED], None, True),
        (INITIALISED, [FOLDER], "admin", None, [FOLDER], None, True),
        (COMMITTED, [PINNED], "write", None, [PINNED], Step("clone", ROOT, PINNED), False),
        (COMMITTED, [PINNED], "admin", [PINNED], None, None, False),
        (COMMITTED, [PINNED], "admin", None, [ROOT], None, True),
        (COMMITTED, [PINNED, ROOT], "write", None, None, None, True),
        (COMMITTED, [PINNED, ROOT], "admin", None, None, Step("merged", PINNED, ROOT), False),
    ],
)
def test_what_follows_under_tokens(asked, holding, role, own, others, step, remarked):
    tokens = [Grant(name=n, role=role, projects=p) for n, p in (("own", own), ("x", others)) if p]
    about = {"role": role, "every_project": not own, "granted": own}
    caller = Caller(project=PINNED, agent="a", session="s", **about)
    made = plan(asked, caller, Known({}, tokens, holding, [], []))
    assert (made.steps, bool(made.remarks)) == ([step] if step else [], remarked)


def test_a_checkout_of_another_history_merges_nothing():
    aliases = {"git-dddddddddddd": Alias(project=PINNED, kind="clone")}
    caller = Caller(project=PINNED, agent="a", session="s")
    assert plan(COMMITTED, caller, Known(aliases, [], [PINNED, ROOT], [], [])).steps == []
