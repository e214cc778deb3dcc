"""Tells what the user asked from what a host sends in the user's place."""

import re

_GENERATED = (
    # Claude Code: background work, other agents, timers, and commands that the user ran.
    *("task-notification", "teammate-message", "cross-session-message", "agent-message"),
    *("queued-remote-notifications", "channel", "tick", "local-command-stdout"),
    *("local-command-stderr", "local-command-caveat", "bash-input", "bash-stdout", "bash-stderr"),
    # Codex: the same kinds.
    *("subagent_notification", "agent_message_board_notification", "codex_delegation"),
    *("heartbeat", "turn_aborted", "user_shell_command"),
)
_PREFIXED = ("system-reminder", "ide_opened_file", "ide_selection", "environment_context")
"""What a host may put in front of the user's own words."""
_OPENING = re.compile(rf"\s*<({'|'.join((*_GENERATED, *_PREFIXED))})(?:\s[^>]*)?>")
PROMPT_CHARS = 4000
"""Hooks send this much of a prompt, so a block may lack its end."""


def users_words(prompt: str) -> str | None:
    """None if the host wrote all of it. A tag that is never closed is the user's own text."""
    rest = prompt
    while opening := _OPENING.match(rest):
        _, closed, after = rest.partition(f"</{opening[1]}>")
        if not closed and len(prompt) < PROMPT_CHARS:
            break
        if opening[1] in _GENERATED or not after.strip():
            return None
        rest = after
    return rest
