"""Has new commits and turns learned in the background, in a project that has learned before."""

from brain.hooks.connection import Connection
from brain.hooks.hosts import HostEvent
from brain.learning import following
from brain.workspace.files import Workspace

_BETWEEN_TURNS = ("start", "prompt", "stop", "end")


def keep_current(
    connection: Connection, workspace: Workspace, event: HostEvent, transcript: str | None
) -> None:
    home, url = connection.home, connection.settings.get("url")
    if not following.follows_anything(home):
        return
    project = connection.project(workspace)
    if not (kinds := following.followed(home, project, url)):
        return
    from brain.learning.upkeep import Request, Upkeep, state_of_refs
    from brain.settings.starting import gateway_listens
    from brain.workspace.worktrees import digest, signature

    upkeep, root, requests = Upkeep(following.folder(home, project, url)), workspace.root, []
    if "commit" in kinds and (state := state_of_refs(root)):
        requests.append(Request("commit", str(root), state))
    if "turn" in kinds and event.kind in _BETWEEN_TURNS:
        state = digest(f"{event.session} {event.kind} {signature([transcript or ''])}")
        requests.append(Request("turn", str(root), state))
    requests = [request for request in requests if upkeep.is_due(request)]
    if requests and (url or gateway_listens(home)):
        upkeep.ask(requests)
