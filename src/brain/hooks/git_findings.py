"""What a hook reads from git for the gateway."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from brain.hooks.connection import Connection
from brain.settings.patience import stretched
from brain.workspace.files import Workspace
from brain.workspace.git_facts import GitFacts

_FOR_THE_GATEWAY_S = stretched(0.7)
"""Of the time until the hook gives up. A slow git must not cost a denial."""


@contextmanager
def told_of_git(
    connection: Connection, workspace: Workspace, kind: str, names: Sequence[str], auto_lease: bool
) -> Iterator[dict[str, Any]]:
    """Gives keys for the `Caller`. The block makes the call."""
    is_set = connection.settings.get("project")
    if kind == "start" and not is_set:
        from brain.hooks import following

        following.catch_up(connection, workspace)
    left_s = signal.getitimer(signal.ITIMER_REAL)[0] or 2 * _FOR_THE_GATEWAY_S
    project = connection.project(workspace)
    facts = GitFacts(workspace, connection.home.path, project, left_s - _FOR_THE_GATEWAY_S)
    facts.find_committed()
    if kind == "edit":
        if auto_lease:
            facts.issue_tickets(names)
        facts.find_collisions(names)
    # On one machine there is seldom another clone, so an edit leaves the report to `brain mcp`.
    if kind != "commit" and (kind != "edit" or connection.settings.get("url")):
        facts.report()
    if kind == "edit":
        facts.announce(names)
    checkout = None if is_set else workspace.checkout
    yield {"committed": facts.committed, "worktree": facts.worktree or None, "checkout": checkout}
    facts.delivered()
