"""`brain init`: from a new install to a first search."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import click

from brain.cli import first_search, render
from brain.cli.learn import learn_git
from brain.cli.learn_reports import counted, show_learned, tell_plainly
from brain.cli.learn_sessions import SHARING, learn_sessions
from brain.cli.model_fetch import ModelFetch
from brain.cli.omissions import summary
from brain.cli.questions import ask
from brain.cli.running import connected, load_settings, run, say, tell
from brain.cli.stack import start_stack, wait_for_meaning
from brain.cli.transfer import import_source
from brain.hosts import catalogue, planning
from brain.hosts.changes import Plan
from brain.hosts.installs import Installs
from brain.importers import finding, notes
from brain.importers.found import Source
from brain.learning import following
from brain.learning.transcripts import survey
from brain.schemas.errors import BrainError, Forbidden, Invalid
from brain.schemas.memory import MEMORY_STATS
from brain.settings.model import Settings
from brain.workspace.files import Workspace
from brain.workspace.project import is_work_tree, pinned_project

_NOTES_NAMED = 8
_INTERRUPTED = 130


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Ask nothing: import notes, leave transcripts.")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    type=click.Choice(list(catalogue.HOSTS)),
    help="Set up this host instead of those that are found. May be repeated.",
)
@click.option("--no-allow", is_flag=True, help="Let Claude Code ask before each of brain's tools.")
@click.option("--dry-run", is_flag=True, help="Show what would change; write nothing.")
def init(yes: bool, hosts: tuple[str, ...], no_allow: bool, dry_run: bool) -> None:
    """Set everything up for this repository, and end with a search.

    It finds your hosts and shows what it will change. It then installs into them, starts the
    stack, learns the commits, and offers to import notes and to learn from past agent sessions.
    It is safe to run again. Exits with 1 if a step has failed.
    """
    setup = _Setup(load_settings(), Workspace(Path.cwd()).root, allow=not no_allow)
    try:
        setup.propose(dict.fromkeys(hosts, "named") or catalogue.found(os.environ))
        if dry_run:
            tell("This was a dry run. Nothing was changed.")
        else:
            if not yes:
                setup.ask()
            setup.carry_out()
    except KeyboardInterrupt:
        say("\nStopped. `brain init` goes on from here, and `brain down` stops what was started.")
        sys.exit(_INTERRUPTED)
    if setup.faults:
        say("\nNot everything worked. Mend this, and run `brain init` again:")
        for fault in setup.faults:
            say(render.text(f"  {fault}").plain)
        sys.exit(1)


@dataclass
class _Setup:
    settings: Settings
    root: Path
    allow: bool
    hosts: list[str] = field(default_factory=list)
    notes: list[Path] = field(default_factory=list)
    learns_sessions: bool = False
    faults: list[str] = field(default_factory=list)

    def propose(self, hosts: dict[str, str]) -> None:
        """Shows the steps. Nothing is written until `carry_out`."""
        for name, sign in hosts.items():
            tell_plainly(f"{name} ({sign}):")
            with self._step(name):
                plan = planning.refresh(name, os.environ, allow=self.allow)
                self.hosts.append(name)
                lines = [change.summary for change in plan.changes] or ["already set up"]
                for line in (*lines, *(n for n in plan.notes if n.startswith("Warning:"))):
                    tell_plainly(f"  {line}")
        if not hosts:
            tell(f"No host was found ({', '.join(catalogue.HOSTS)}).")
            tell("  Later, `brain install HOST` sets one up.")
        tell_plainly(f"{self.root}:")
        if self.settings.url:
            tell("  use the team's gateway, where everyone on the project reads what is learned")
        else:
            tell_plainly(f"  start the local stack, with its data in {self.settings.home.path}")
        if is_work_tree(self.root):
            tell("  learn its commits")
        else:
            tell("  this is not a git repository, so there are no commits to learn")
        if not Path.home().resolve().is_relative_to(self.root):  # Those are of no one project.
            self.notes = finding.notes_of(self.root, even_ignored=not self.settings.url)
        if self.notes:
            names = [str(note.relative_to(self.root)) for note in self.notes[:_NOTES_NAMED]]
            more = len(self.notes) - len(names)
            tell_plainly(f"  import {', '.join(names)}{f' and {more:,} more' if more else ''}")

    def ask(self) -> None:
        """Everything at once, so that nobody has to watch the rest."""
        agreed = ask("\nGo ahead?", default=True)
        if agreed is None:
            raise Invalid("There was no answer, so nothing was changed. Use `brain init --yes`.")
        if not agreed:
            say("Nothing was changed.")
            sys.exit(1)
        if survey.any_transcript(os.environ) and not self._follows_sessions():
            if self.settings.url:
                say(SHARING.format(self.settings.url))
            question = "Learn from this project's past Claude Code and Codex sessions?"
            self.learns_sessions = bool(ask(question, default=False))
        question = f"Import the {counted(len(self.notes), 'note')}?"
        if self.notes and ask(question, default=True) is False:
            self.notes = []

    def _follows_sessions(self) -> bool:
        project = self.settings.project or pinned_project(self.root)
        return "turn" in following.followed(self.settings.home, project, self.settings.url)

    def carry_out(self) -> None:
        tell("")
        for name in self.hosts:
            with self._step(name):
                self._install(name)
        with self._step("The gateway" if self.settings.url else "The stack"):
            fetch = self._connect()
            self._learn()
            by_meaning = False
            with self._step("Search by meaning"):
                if not self.settings.url:
                    wait_for_meaning(self.settings, fetch)
                by_meaning = True
            with self._step("The search"):
                run(first_search.search(self.settings, by_meaning=by_meaning))

    def _install(self, name: str) -> None:
        # Planned afresh: a running host may have rewritten its files during the questions.
        plan = planning.refresh(name, os.environ, allow=self.allow)
        if list(plan.carry_out()):
            tell(f"Set up {name}.")
            for note in plan.notes:
                tell_plainly(f"  {note}")

    def _connect(self) -> ModelFetch | None:
        async def reach() -> None:
            async with connected(self.settings) as client:
                await client.call(MEMORY_STATS, {})

        if self.settings.url:
            run(reach())
            return None
        say("Starting the local stack...")
        fetch = start_stack(self.settings)
        say("The stack is up, and keyword search works.")
        return fetch

    def _learn(self) -> None:
        """Meanwhile the model is being fetched."""
        if self.notes:
            with self._step("Notes"):
                self._import_notes()
        if is_work_tree(self.root):
            with self._step("Commits"):
                self._record_repository()
                show_learned("commit", run(learn_git()), as_json=False)
        if self.learns_sessions:
            with self._step("Sessions"):
                show_learned("turn", run(learn_sessions(share=True)), as_json=False)
        elif not self._follows_sessions():
            tell("Transcripts were left alone. `brain learn sessions` learns from them.")

    def _record_repository(self) -> None:
        installs, plan = Installs(self.settings.home), Plan()
        installs.add_repository(self.root)
        installs.save(plan)
        list(plan.carry_out())

    def _import_notes(self) -> None:
        source = Source("notes", notes.read(self.notes, Workspace(self.root)))
        try:
            report = run(import_source(source, dry_run=False, on_skip=lambda _: None))
        except Forbidden as error:  # Most members of a team have no admin token.
            tell_plainly(f"The notes were not imported. {error}")
            return
        counts = report["counts"].values()
        new = sum(count.get("added", 0) + count.get("updated", 0) for count in counts)
        tell(f"Imported {counted(new, 'part')} of the notes." if new else "No new notes.")
        for line in (*report["notices"], *summary(report["leftOut"])):
            tell_plainly(f"  {line}")
        if report["faulty"]:
            self.faults.append(f"Notes: {report['faulty']:,} skipped as faulty, as listed above.")

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        """A failure ends this step alone."""
        try:
            yield
        except BrainError as error:
            self.faults.append(f"{name}: {error}")
            tell_plainly(f"  Failed: {error}")
