"""`brain hook` and `brain skills`."""

import sys
from pathlib import Path

import click

from brain.cli import render
from brain.cli.running import json_option, load_settings, print_json
from brain.hooks import main
from brain.hooks.skills import refresh_report


@click.command()
@click.argument("host", type=click.Choice(main.HOSTS))
def hook(host: str) -> None:
    """Answer a host's event from standard input. `brain install` sets this up."""
    sys.exit(main.main([host]))


@click.command()
@json_option
def skills(as_json: bool) -> None:
    """Show which skills are healthy, rarely used, abandoned or in need of repair."""
    settings = load_settings()
    rows = refresh_report(settings.home, settings.limits.model_dump(), Path.cwd())
    if as_json:
        print_json({"skills": rows, "total": len(rows)})
    else:
        render.show(render.result({"skills": rows}) if rows else "No skills found.")
