"""Where each host keeps its user-level servers, hooks and skills."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from brain.hosts.hooks import Event, Hooks
from brain.hosts.server import Server

Environ = Mapping[str, str]
MOVING = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "CLINE_DIR", "CLINE_DATA_DIR", "CLINE_MCP_SETTINGS_PATH"),
    *("XDG_CONFIG_HOME", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"),
)
"""The variables that move a host's files."""


@dataclass(frozen=True)
class Host:
    server: Server
    advice: str
    hooks: Hooks | None = None
    skills: Path | None = None
    also_reads: tuple[Path, ...] = ()
    """Further folders in which it finds skills."""
    workspace: str | None = None
    """What it replaces with the open folder in a server's entry, if it starts servers elsewhere."""
    asks_permission: bool = False
    """Whether it asks before every tool that has no rule in its hooks' file."""
    trusts_hooks: bool = False
    """Whether it records in its servers' file which hooks the user trusts."""
    commands: tuple[str, ...] = ()
    folder: Path | None = None
    """Of its settings."""

    def sign(self, environ: Environ) -> str | None:
        """What shows that it is on this machine: its command, or its settings."""
        commands = (shutil.which(command, path=environ.get("PATH")) for command in self.commands)
        places = filter(os.path.exists, map(str, filter(None, (self.folder, self.server.path))))
        return next(filter(None, (*commands, *places)), None)


def _path(environ: Environ, variable: str, default: Path) -> Path:
    given = environ.get(variable, "").strip()
    return Path(given).expanduser().absolute() if given else default


def _claude_code(environ: Environ) -> Host:
    folder = _path(environ, "CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    state = _path(environ, "CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    events = (
        Event("SessionStart"),
        Event("SubagentStart"),
        Event("UserPromptSubmit"),
        Event("PreToolUse", "Write|Edit|MultiEdit|NotebookEdit"),
        Event("PostToolUse", "Skill"),
        Event("PostToolUseFailure"),
        Event("Stop"),
        Event("PreCompact"),
        Event("SessionEnd"),
    )
    return Host(
        Server(state, defaults={"type": "stdio"}),
        "Restart Claude Code. In a trusted folder, `claude mcp list` checks the connection.",
        Hooks(folder / "settings.json", "claude-code", events),
        folder / "skills",
        asks_permission=True,
        commands=("claude",),
        folder=folder,
    )


def _codex(environ: Environ) -> Host:
    folder = _path(environ, "CODEX_HOME", Path.home() / ".codex")
    events = (
        Event("SessionStart"),
        Event("SubagentStart"),
        Event("UserPromptSubmit"),
        Event("PreToolUse", "apply_patch"),
        Event("PostToolUse", "Bash"),
        Event("PreCompact"),
        Event("SessionEnd", timeout_s=3),  # The most that Codex allows.
    )
    return Host(
        # Not `required`: Codex would then open no session at all while brain cannot start.
        Server(folder / "config.toml", ("mcp_servers",)),
        "Restart Codex and trust brain's hooks in /hooks: until then they do not run. "
        "Codex asks again whenever they change.",
        Hooks(folder / "hooks.json", "codex", events),
        Path.home() / ".agents/skills",
        trusts_hooks=True,
        commands=("codex",),
        folder=folder,
    )


def _cline(environ: Environ) -> Host:
    folder = _path(environ, "CLINE_DIR", Path.home() / ".cline")
    default = _path(environ, "CLINE_DATA_DIR", folder / "data") / "settings/cline_mcp_settings.json"
    return Host(
        # Without `timeout`, Cline's CLI gives a server 3 s to start.
        Server(_path(environ, "CLINE_MCP_SETTINGS_PATH", default), defaults={"timeout": 60}),
        "Restart Cline. Its editor extension does not tell a server which folder is open, so "
        "name yours with `--workspace FOLDER`. Its CLI needs nothing.",
        skills=folder / "skills",
        also_reads=(Path.home() / ".agents/skills",),
        commands=("cline",),
        folder=folder,
    )


def _cursor(environ: Environ) -> Host:
    return Host(
        Server(Path.home() / ".cursor/mcp.json", defaults={"type": "stdio"}),
        "Restart Cursor.",
        skills=Path.home() / ".cursor/skills",
        also_reads=tuple(
            Path.home() / name / "skills" for name in (".agents", ".claude", ".codex")
        ),
        workspace="${workspaceFolder}",
        commands=("cursor", "cursor-agent"),
        folder=Path.home() / ".cursor",
    )


def _claude_desktop(environ: Environ) -> Host:
    folder = _path(environ, "XDG_CONFIG_HOME", Path.home() / ".config")
    if sys.platform == "darwin":
        folder = Path.home() / "Library/Application Support"
    return Host(
        Server(folder / "Claude/claude_desktop_config.json"),
        "Quit Claude Desktop and start it again. It has no working directory, so it uses the "
        "project named by `--project NAME`, and without that shares no repository's memories.",
        commands=("claude-desktop",),
        folder=folder / "Claude",
    )


def _openclaw(environ: Environ) -> Host:
    home = _path(environ, "OPENCLAW_HOME", Path.home())
    folder = _path(environ, "OPENCLAW_STATE_DIR", home / ".openclaw")
    config = _path(environ, "OPENCLAW_CONFIG_PATH", folder / "openclaw.json")
    return Host(
        Server(config, ("mcp", "servers")),
        "Restart OpenClaw. `openclaw mcp probe brain` checks the connection.",
        skills=folder / "skills",
        also_reads=(folder / "workspace/skills", Path.home() / ".agents/skills"),
        commands=("openclaw",),
        folder=folder,
    )


HOSTS: dict[str, Callable[[Environ], Host]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "cline": _cline,
    "cursor": _cursor,
    "claude-desktop": _claude_desktop,
    "openclaw": _openclaw,
}


def found(environ: Environ) -> dict[str, str]:
    """The hosts on this machine, each with what shows it."""
    return {name: sign for name, host in HOSTS.items() if (sign := host(environ).sign(environ))}
