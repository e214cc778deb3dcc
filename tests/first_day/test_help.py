import importlib
import pkgutil
import re
import subprocess
import sys

import click

from brain import cli
from brain.cli.jobs import JOBS
from brain.cli.root import brain
from brain.cli.tools import generated


def defined_commands():
    """Those in any module of `brain.cli` that belong to no group of commands."""
    modules = [
        importlib.import_module(f"brain.cli.{m.name}") for m in pkgutil.iter_modules(cli.__path__)
    ]
    found = {v for m in modules for v in vars(m).values() if isinstance(v, click.Command)}
    nested = {inner for command in found for inner in getattr(command, "commands", {}).values()}
    return generated() | {command.name: command for command in found - nested - {brain}}


def test_every_command_is_listed_under_one_job():
    defined = defined_commands()
    assert sorted(name for commands in JOBS.values() for name in commands) == sorted(defined)
    assert all(brain.get_command(None, name).help == one.help for name, one in defined.items())


def test_help_shows_the_jobs_and_imports_no_command():
    command = [sys.executable, "-X", "importtime", "-m", "brain", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for job, commands in JOBS.items():
        section = done.stdout.split(f"\n{job}:\n")[1].split("\n\n")[0]
        assert re.findall(r"(?m)^  (\S+)", section) == list(commands)
    assert set(re.findall(r"brain\.cli\.(\w+)", done.stderr)) == {"root", "jobs"}
    assert "pydantic" not in done.stderr
