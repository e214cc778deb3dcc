"""Runs a release beside today's code, and fills it with one of everything."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from tests.harness import THRIFTY, Brain

ACCENTED = "A migração falha quando o índice já existe."
VOLATILE = {"uses", "accessCount"}
"""Reading a memory raises these."""


def installation(folder, source=None, **settings):
    """A `brain` command: the release in `source`, or else today's code."""
    code = {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""} if source else {}
    return Brain(folder, **THRIFTY, **code, **settings)


def origin_of_code(brain):
    """The folders that its modules come from, in a process like those that it starts."""
    modules = ["hooks.main", "gateway.events", "workers.runner", "schemas.tool"]
    script = "".join(f"import brain.{name} as m; print(m.__file__)\n" for name in modules)
    found = subprocess.check_output([sys.executable, "-Pc", script], env=brain.env, cwd="/")
    return [Path(line) for line in found.decode().splitlines()]


def records_in(export):
    _, *records, end = map(json.loads, export.removesuffix("\n").split("\n"))
    assert end == {"record": "end", "count": len(records)}
    return {record["id"]: record for record in records}


def differences(released, now, path=()):
    """Each field of the release's that is missing or has changed. Later code may add others."""
    if isinstance(released, dict) and isinstance(now, dict):
        parts = [(k, v, now.get(k, "missing")) for k, v in released.items() if k not in VOLATILE]
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        parts = zip(range(len(now)), released, now, strict=True)
    else:
        return [] if released == now else [(path, released, now)]
    return [found for key, *pair in parts for found in differences(*pair, (*path, key))]


def fill(old, project):
    """Does a team's work in the release, and returns what it reports and writes afterwards."""
    (old.folder / "deploy.py").write_text("DAY = 'Friday'\n")
    (old.folder / "guide.md").write_text("# Guide\n\n## Build\n\nRun make twice.\n")
    agent, made = old.agent(project, "ana"), SimpleNamespace(project=project)

    agent.call("save_snapshot", userInfo={"name": "林"}, currentTasks=["Ship"], buffer="long ago")
    closed = agent.call("save_snapshot", checkpoint="Drop the table")["checkpointId"]
    agent.call("save_snapshot", closeCheckpoint=closed, checkpoint="Rebuild the index")
    made.archived_snapshot = agent.call("get_latest_snapshot")
    made.archived_records = records_in(old.run("export", BRAIN_PROJECT=project).stdout)
    made.archive = Path(agent.call("cleanup", daysToKeep=0)["archivePath"])

    agent = old.agent(project, "bo")
    first = agent.remember("We deploy on Mondays.", tags="ops", createdAt="2025-01-02")
    made.corrected = agent.remember(
        "We deploy on Fridays.", supersedes=first, files="deploy.py", priority=0.9, type="config"
    )
    agent.call("get", id=made.corrected)
    made.accented = agent.remember(ACCENTED, type="lesson", session="upgrade")
    made.chinese = agent.remember("支付回调必须验签。\u2028```\n# <b>x</b>", area="preference")
    made.long = agent.remember("The yard holds crates. " * 150 + "The zeppelin is moored last.")
    made.shared = agent.remember(f"Everyone indents with spaces in {project}.", scope="global")
    for queue in ("Redis", "Postgres"):
        agent.call("save_decision", topic="Job queue", content=f"Use {queue}.")
    capsule = agent.call("record_outcome", task="Rotate the logs", success=True, steps=["mv"])
    agent.call(
        "record_outcome", task="Rotate the logs", success=True, capsuleId=capsule["capsuleId"]
    )
    agent.call("record_outcome", task="Resize the disk", success=False, summary="It was mounted.")
    done = agent.call("task_update", title="Schema", progress={"done": 1}, details="Two tables")
    agent.call("task_update", taskId=done["taskId"], status="completed")
    agent.call("task_update", title="Backfill", dependsOn=[done["taskId"]], timeoutMs=9_000_000)
    agent.call("save_snapshot", pendingTodos=["tell support"], conclusions=["ok"], buffer="14 min")
    agent.call("save_snapshot", checkpoint="Drop a column")
    old.run("import", "guide.md", BRAIN_PROJECT=project)
    # From the CLI, whose claim outlasts the process.
    claim = old.run(
        "call", "task_update", '{"title": "Audit", "claim": true}', BRAIN_PROJECT=project
    )
    made.claimed = json.loads(claim.stdout)["taskId"]
    made.token = old.run("token", "create", "team", "--role", "admin").stdout.strip()
    made.tokens = old.run("token", "list").stdout
    agent.until_embedded()

    made.export = old.folder / "everything.jsonl"
    old.run("export", "--all", made.export)
    made.records = records_in(made.export.read_text())
    made.answers = answers(agent, made.records)
    made.folder = old.folder
    old.dismiss_agents()
    return made


def answers(agent, records):
    """What the reading tools say of the records."""
    tasks = [key for key, record in records.items() if record["record"] == "task"]
    memories = [key for key, record in records.items() if record["record"] == "memory"]
    return {
        "memories": {key: agent.call("get", id=key) for key in memories},
        "tasks": {key: agent.call("task_status", taskId=key)["tasks"] for key in tasks},
        "list": agent.call("list", pageSize=100, sortBy="created"),
        "snapshot": agent.call("get_latest_snapshot"),
    }
