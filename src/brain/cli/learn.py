"""`brain learn`."""

import click

from brain.cli.learn_reports import counted, run_reporting
from brain.cli.running import connected, json_option, load_settings, print_json, tell
from brain.learning import following, sending
from brain.schemas.fields import Json


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def learn(context: click.Context, as_json: bool) -> None:
    """Learn from the project's commits and past agent sessions."""
    if context.invoked_subcommand is None:
        context.invoke(status, as_json=as_json)


@learn.command()
@json_option
def status(as_json: bool) -> None:
    """Say what has been learned, and what hooks keep current."""

    async def ask() -> Json:
        settings = load_settings()
        async with connected(settings) as client:
            followed = following.followed(settings.home, client.caller.project, settings.url)
            return {
                kind: {"count": await sending.count(client, kind), "followed": kind in followed}
                for kind in following.KINDS
            }

    kinds = run_reporting(ask(), as_json)
    if as_json:
        print_json({"success": True} | {f"{kind}s": state for kind, state in kinds.items()})
        return
    for kind, state in kinds.items():
        upkeep = "kept current by hooks" if state["followed"] else "not followed"
        tell(f"{counted(state['count'], kind)}, {upkeep}.")
