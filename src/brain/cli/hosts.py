"""`brain install` and `brain uninstall`."""

import os

import click

from brain.cli.running import tell
from brain.hosts import planning
from brain.hosts.catalogue import HOSTS
from brain.hosts.changes import Plan
from brain.hosts.skill import LANGUAGES

_host = click.argument("host", required=False, type=click.Choice(list(HOSTS)))
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would change; write nothing.")


@click.command()
@_host
@click.option("--git", is_flag=True, help="Add a pre-commit guard to the current repository.")
@click.option("--project", metavar="NAME", help="Always use this project, as Claude Desktop needs.")
@click.option("--workspace", metavar="FOLDER", help="Always work for this folder, as Cline needs.")
@click.option("--language", type=click.Choice(LANGUAGES), help="Of the skill and brain's advice.")
@click.option("--url", metavar="URL", help="Use this team gateway instead of a local stack.")
@click.option("--token", metavar="TOKEN", help="The gateway's token. Default: BRAIN_TOKEN.")
@click.option("--no-allow", is_flag=True, help="Let Claude Code ask before each of brain's tools.")
@_dry_run
def install(
    host: str | None, git: bool, dry_run: bool, no_allow: bool = False, **settings: str | None
) -> None:
    """Set brain up in a host: its server, skill, hooks and permissions."""
    _require_target(host, git)
    for name, value in settings.items():
        if value is not None and not value.strip():
            raise click.UsageError(f"--{name} is empty.")
    given = {f"BRAIN_{name.upper()}": value for name, value in settings.items() if value}
    _run(planning.install(host, git, {**os.environ, **given}, allow=not no_allow), dry_run)


@click.command()
@_host
@click.option("--git", is_flag=True, help="Remove the current repository's pre-commit guard.")
@_dry_run
def uninstall(host: str | None, git: bool, dry_run: bool) -> None:
    """Take brain out of a host. Memories stay."""
    _require_target(host, git)
    _run(planning.uninstall(host, git, os.environ), dry_run)


def _require_target(host: str | None, git: bool) -> None:
    if not host and not git:
        raise click.UsageError(f"Name a host ({', '.join(HOSTS)}), or give --git.")


def _run(plan: Plan, dry_run: bool) -> None:
    for change in plan.changes if dry_run else plan.carry_out():
        tell(f"{'Would' if dry_run else 'Done:'} {change.summary}")
    if not plan.changes:
        tell("Nothing to change.")
    for note in plan.notes:
        tell(note)
