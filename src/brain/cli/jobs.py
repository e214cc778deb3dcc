"""Every command, under the job that it does. `brain --help` is this table, and imports nothing."""

from typing import NamedTuple

TOOL = "tools"
"""The module that makes a command of each tool in the catalogue."""


class Listed(NamedTuple):
    module: str
    """In `brain.cli`."""
    summary: str


JOBS: dict[str, dict[str, Listed]] = {
    "Get started": {
        "init": Listed("init", "Set everything up for this repository. Start here."),
        "doctor": Listed("doctor", "Check the set-up, and say how to mend each fault."),
        "install": Listed("hosts", "Set brain up in one host, or guard commits."),
        "demo": Listed("demo", "Watch two agents share memories."),
    },
    "Find things": {
        "search": Listed(TOOL, "Find memories by keyword and meaning."),
        "recall": Listed(TOOL, "Find memories by keyword only."),
        "semantic-recall": Listed(TOOL, "Find memories by meaning only."),
        "history": Listed(TOOL, "Search commits and past sessions."),
        "list": Listed(TOOL, "Page through memories."),
        "get": Listed(TOOL, "Read one memory whole, with its history."),
        "memory-stats": Listed(TOOL, "Count the project's memories."),
    },
    "Add and correct memories": {
        "remember": Listed(TOOL, "Store a fact, lesson or preference."),
        "save-decision": Listed(TOOL, "Record a decision that the team should follow."),
        "record-outcome": Listed(TOOL, "Record how a task went."),
        "learn": Listed("learn", "Learn from commits and past agent sessions."),
        "review": Listed("review", "Settle stale, conflicting and duplicate memories."),
        "forget": Listed(TOOL, "Erase a memory for good."),
    },
    "Plan and resume work": {
        "inject": Listed(TOOL, "Show what an agent is told when it starts."),
        "plan": Listed(TOOL, "Get advice and lessons before risky work."),
        "confidence-check": Listed(TOOL, "Score a task's risk."),
        "save-snapshot": Listed(TOOL, "Save the state of your work, or a checkpoint."),
        "get-latest-snapshot": Listed(TOOL, "Read snapshots and open checkpoints."),
    },
    "Work as a team": {
        "task": Listed(TOOL, "See and update the team's tasks."),
        "lock": Listed(TOOL, "Lease files, folders and globs."),
        "message": Listed(TOOL, "Tell a teammate something."),
        "dashboard": Listed("dashboard", "Open the dashboard in a browser."),
        "skills": Listed("hooks", "Show which skills are used, and which need repair."),
    },
    "Look after your data": {
        "project": Listed("projects", "List, rename, merge and delete projects."),
        "backup": Listed("backups", "Back up every project."),
        "restore": Listed("backups", "Restore a backup."),
        "import": Listed("transfer", "Import notes, an export or another tool's memory."),
        "export": Listed("transfer", "Write memories as JSON lines or Markdown."),
        "cleanup": Listed(TOOL, "Archive or purge old session snapshots."),
        "uninstall": Listed("hosts", "Take brain out of a host, or with --all off this machine."),
    },
    "Run the local stack": {
        "up": Listed("stack", "Start it, and return when search is ready."),
        "down": Listed("stack", "Stop it. Its data stays."),
        "status": Listed("status", "Show health, queues, workers and processes."),
        "healthcheck": Listed(TOOL, "Probe the servers, workers and model."),
        "logs": Listed("stack", "Show its logs."),
        "retry": Listed("status", "Replay jobs that have failed."),
    },
    "Serve a team": {
        "serve": Listed("serve", "Serve MCP and the dashboard over HTTP."),
        "worker": Listed("deployment", "Run workers until stopped."),
        "migrate": Listed("deployment", "Bring the database up to this release's schema."),
        "token": Listed("tokens", "Make, list and revoke access tokens."),
    },
    "For hosts and scripts": {
        "mcp": Listed("mcp", "Serve MCP on standard input and output."),
        "hook": Listed("hooks", "Answer a host's event from standard input."),
        "call": Listed(TOOL, "Call any tool with JSON, and print JSON."),
    },
}
COMMANDS = {name: listed for commands in JOBS.values() for name, listed in commands.items()}
