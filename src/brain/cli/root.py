"""The command group. A command's module is imported only when it is used."""

import importlib
import os
import sys
from typing import Any

import click

from brain import __version__
from brain.cli.jobs import COMMANDS, JOBS, TOOL
from brain.schemas.errors import BrainError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"brain.cli.{COMMANDS[cmd_name].module}")
        generated = module.generated(cmd_name) if COMMANDS[cmd_name].module == TOOL else {}
        found = (*generated.values(), *vars(module).values())
        return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(n.ljust(width), c.summary) for n, c in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrainError as error:
            print("\n".join([f"Error: {error}", *error.notices]), file=sys.stderr)
            sys.exit(1)
        except OSError as error:
            from brain.settings import disk

            if not disk.is_no_space(error):
                raise
            place = os.path.dirname(error.filename or "") or "the output"  # noqa: PTH120
            sys.exit(f"Error: {disk.full(place)}")


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`brain COMMAND --help` says more about each.",
)
@click.version_option(__version__)
def brain() -> None:
    """One shared memory for a team of coding agents."""
