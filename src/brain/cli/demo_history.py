"""The second half of `brain demo`: what the commits of the user's own repository can answer."""

from brain.cli import render
from brain.cli.learn_reports import Progress, counted
from brain.cli.running import connected, tell
from brain.gateway.client import Client
from brain.learning import git_history
from brain.schemas.history import HISTORY
from brain.settings.model import Settings
from brain.workspace.code_index import CodeIndex
from brain.workspace.worktrees import Tree

_SHOWN = 3


async def play(settings: Settings, question: str | None) -> None:
    """`settings` name a throw-away project. The current folder is in a repository."""
    async with connected(settings) as client:
        tree = Tree.at(client.workspace.root)
        had_index = bool(tree and CodeIndex(tree).exists())
        try:
            tally = await git_history.learn(client, settings, Progress("commit"))
            learned = f"{counted(tally.added, 'commit')} of {client.workspace.root.name}"
            render.show(render.text(f"\nIt has learned {learned}.", "bold"))
            await _ask(client, question)
        finally:
            await git_history.undo(client, settings, keeps_index=had_index)
    tell("\nThose have been erased too. To keep them, run `brain learn git` in the repository.")


async def _ask(client: Client, question: str | None) -> None:
    if not question:
        latest = (await client.call(HISTORY, {"limit": 1}))["events"]
        if not latest:
            return
        question = latest[0]["text"].partition("\n")[0]
        tell("Say the latest one were still to do. With --ask, the question is yours.")
    reply = await client.call(HISTORY, {"query": question, "limit": _SHOWN})
    render.show(render.text(f"\nWhat has been done about: {question}", "bold"))
    render.show(render.result({key: reply.get(key) for key in ("events", "files", "hint")}))
