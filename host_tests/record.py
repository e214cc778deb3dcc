"""Renews the recordings in tests/replays/. `scripts/test-hosts --record` runs it."""

import json
from pathlib import Path

from host_tests.driver.recorder import Recorder

REPLAYS = Path(__file__).parent.parent / "tests/replays"
ERROR = "ModuleNotFoundError: No module named 'ledgerlib'"


def test_record(host, user, shop):
    recorder = Recorder(user, shop)
    step, is_codex = recorder.step, host.name == "codex"
    with step("first opens"):
        first = host.open(shop)
        first.say("Find out why the totals are a cent too high.")
    with step("second opens"):
        second = host.open(shop)
        second.say("Hello.")
    with step("first leases cart.py"):
        first_name = first.lease("cart.py")
    with step("second leases tax.py"):
        second_name = second.lease("tax.py")
    with step("first edits cart.py"):
        first.edits("cart.py")
    with step("first edits tax.py"):
        first.is_denied("tax.py", second_name)
    with step("second edits cart.py"):
        second.is_denied("cart.py", first_name)
    with step("second edits tax.py"):
        second.edits("tax.py")

    model = first.model
    with step("first changes tax.py and book.ipynb in every other way"):
        user.teammate_leases(shop, "book.ipynb")
        first.say("Go on.", *(other_patches if is_codex else other_edits)(model, shop))
    with step("a command of first's fails"):
        first.say("Go on.", model.shell("echo fine"), model.shell(f'echo "{ERROR}" >&2; exit 1'))
    with step("a subagent of first's edits cart.py and tax.py"):
        edits = [*model.edit(shop / "cart.py", "# aide"), *model.edit(shop / "tax.py", "# aide")]
        first.say("Go on.", *model.subagent("Tidy up.", *edits))
    if not is_codex:
        record_what_only_claude_code_sends(step, first, shop)
    for name, used in (("190,000 tokens", 190_000), ("most", 220_000 if is_codex else 850_000)):
        with step(f"first uses {name} of its context"):
            model.input_tokens = used
            first.say("Use it.")
            first.say("Go on.")
    with step("first compacts"):
        model.input_tokens = 1000
        first.compact()
        first.say("Go on.")
    with step("first ends"):
        first.close()
    if not is_codex:
        with step("second clears"):
            second.clear()
        with step("second leases menu.py, and edits it and tax.py"):
            user.teammate_leases(shop, "tax.py")
            second.lease("menu.py")
            second.edits("menu.py")
            second.is_denied("tax.py", "teammate")
    recorder.save(REPLAYS / f"{host.name}.jsonl")


def record_what_only_claude_code_sends(step, terminal, shop):
    with step("first uses a skill"):
        terminal.say("Go on.", terminal.model.use("Skill", skill="brain"))
    with step("first starts a task in the background"):
        wait = {"command": "until [ -e finish ]; do sleep 0.1; done", "run_in_background": True}
        terminal.say("Watch the build.", terminal.model.use("Bash", **wait))
    with step("the task ends"):
        terminal.unprompted((shop / "finish").touch)


def other_edits(model, shop):
    book = shop / "book.ipynb"
    cell = {"id": "one", "cell_type": "markdown", "metadata": {}, "source": "Rates"}
    book.write_text(
        json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    )
    return [
        model.use("Read", file_path=str(shop / "tax.py")),
        model.use("Write", file_path=str(shop / "tax.py"), content="RATE = 0\n"),
        model.use("Read", file_path=str(book)),
        model.use("NotebookEdit", notebook_path=str(book), cell_id="one", new_source="Old rates"),
    ]


def other_patches(model, shop):
    move = '*** Update File: menu.py\n*** Move to: tax.py\n@@\n """The module menu.py."""\n+#'
    changes = ("*** Delete File: tax.py", "*** Add File: book.ipynb\n+{}", move)
    patches = [model.use("apply_patch", f"*** Begin Patch\n{it}\n*** End Patch") for it in changes]
    return patches + model.edit_in_shell(shop / "tax.py", "# shell")
