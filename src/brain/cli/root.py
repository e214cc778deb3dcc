"""The command group. A command's module is imported only when it is used."""

import importlib
import sys
from typing import Any

import click

from brain import __version__
from brain.schemas.errors import BrainError

_MODULES = {
    "mcp": "mcp",
    "up": "stack",
    "down": "stack",
    "logs": "stack",
    "status": "status",
    "worker": "deployment",
    "migrate": "deployment",
    "call": "tools",
    "review": "review",
    "demo": "demo",
    "serve": "serve",
    "dashboard": "dashboard",
    "token": "tokens",
    "retry": "status",
    "hook": "hooks",
    "skills": "hooks",
    "import": "transfer",
    "export": "transfer",
    "learn": "learn",
    "install": "hosts",
    "uninstall": "hosts",
    "project": "projects",
    "backup": "backups",
    "restore": "backups",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from brain.cli.tools import generated

        return sorted({*_MODULES, *generated()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = importlib.import_module(f"brain.cli.{_MODULES.get(cmd_name, 'tools')}")
        if cmd_name not in _MODULES:
            found: click.Command | None = module.generated().get(cmd_name)
            return found
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrainError as error:
            print("\n".join([f"Error: {error}", *error.notices]), file=sys.stderr)
            sys.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def brain() -> None:
    """One shared memory for a team of coding agents."""
