"""Which gateways belong to the agent whose hook is running."""

from collections.abc import Sequence

from brain.schemas.team import Event, Teammate
from brain.schemas.tool import ATTENDED, Caller


def gateways_of(event: Event, caller: Caller, team: Sequence[Teammate]) -> list[Teammate]:
    """By the host's session id, else by the host's process, else by a name from the settings.

    The process is what still matches after Claude Code's `/clear`, when the hook has a new session
    id and the gateway keeps its first.
    """
    team = [t for t in team if t.token == caller.token]
    if not event.one_agent_a_process:
        # A terminal's id settles it: hooks and the server may have been given different names.
        terminal = [t for t in team if t.host_session == event.host_session]
        if terminal or caller.session.startswith(ATTENDED):
            return sorted(terminal, key=lambda t: t.session != caller.session)
        shared = {t.host_process for t in team if t.host_session} - {None}
        team = [t for t in team if not t.host_session and t.host_process not in shared]
    if event.named:
        team = [t for t in team if t.name == caller.holder_name()]
    if by_session := [t for t in team if t.host_session == event.host_session]:
        return by_session
    for process in event.host_processes:
        by_process = [t for t in team if t.host_process == process]
        if len(by_process) == 1:
            return by_process
    return [t for t in team if t.project == caller.project] if event.named else []
