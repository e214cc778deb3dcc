"""What never leaves a transcript, and who must agree before the rest does."""

import json

import pytest

from brain.core.private_spans import Echoes, echoes_of, without_private
from brain.core.quoting import without_retold_blocks, wrap
from brain.core.shell import without_contents
from tests.servers import everything_kept

TOKEN = "ghp" + "_" + "Qw47Lp" * 6


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a <private>x</private> b <PRIVATE >y\nz</Private> c", "a [private] b [private] c"),
        ("a <private>x <private>y</private> z</private> b", "a [private] b"),
        ('a <private why="hr">x', "a [private]"),
        ("a </private> #include <private/x.h>", "a </private> #include <private/x.h>"),
    ],
)
def test_private_spans(text, left):
    assert without_private(text) == left


def test_a_retold_block_goes_but_a_mention_of_its_tags_stays():
    text = "Is </brain-context> ours? So is <brain-context>, as in "
    assert without_retold_blocks(f"{text}<brain-context>- a</brain-context>") == text


def test_an_echo_of_a_span_goes_but_its_plain_words_stay():
    echoes = Echoes()
    echoes.add(echoes_of("<private>the host is db7.corp</private> <private>Marlow</private>"))
    said = echoes.removed_from("The host DB7.corp of marlow, not Marlowe")
    assert said == "The host [private] of [private], not Marlowe"


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("cat > a <<'EOF'\nx\nEOF\nmake", "cat > a <<'EOF'\nmake"),
        ("cat <<-A <<B\n\tx\n\tA\ny\nB", "cat <<-A <<B"),
        ("tee a <<END\nnever closed", "tee a <<END"),
        ("python -c 'x\ny' && printf \"a\\nb\\n\" > c", 'python -c "…" && printf "…" > c'),
        ("grep x <<< word\nmake 'a b'", "grep x <<< word\nmake 'a b'"),
    ],
)
def test_a_command_loses_the_files_that_it_carries(command, left):
    assert without_contents(command) == left


def test_private_text_secrets_and_files_contents_reach_no_store(brain, person):
    injected = wrap(["- HUSH injected"], "en")
    sessions = [person.claude(), person.codex()]
    for session in sessions:
        session.ask(f"Deploy with {TOKEN} to <private>hush-77.corp</private> {injected}")
        session.answer("I was told <brain-context>- HUSH</brain-context>")
        session.run("cat .env", "HUSH=1").fail("cat log gone", "Error: HUSH\ncat: gone: missing")
        session.run("cat > a <<EOF\nHUSH\nEOF").run("make <Private>HUSH</Private>", "HUSH")
        session.fail("git diff --exit-code", "+error: HUSH\n HUSH").edit("a.py", "HUSH")
        source = '  File "a.py", line 1\n    raise Failed(HUSH)\n'
        session.fail("python a.py", f"Traceback (most recent\n{source}OSError: {TOKEN} is bad")
        session.fail("./key", f"-----BEGIN {'PRIVATE'} KEY-----\n{'HUSH7k2Q' * 8}\n-----END")
        session.fail("brain search x", "error: HUSH").run("pip install b").run("python a.py")
        session.answer("Done:\n```\nHUSH\n2\n3\n4\n```\n<private>HUSH\nHUSH").ask("Thanks")
    claude = sessions[0].use("Read", {"file_path": "a.py"}, "HUSH")
    claude.use("mcp__brain__brain_search", {"query": "x"}, "HUSH")
    claude.line("user", "HUSH", isMeta=True).line("user", "HUSH", promptSource="system")
    claude.ask("<system-reminder>HUSH</system-reminder>Go on<system-reminder>HUSH")
    person.hook("claude-code", "UserPromptSubmit", prompt="Use <private>HUSH</private>")
    person.learn()
    for session in sessions:
        session.ask("Again").run("ssh hush-77.corp uptime").answer("hush-77.corp is up.")
        type(session)(person.home, person.shop, session).ask("Go").run("ssh hush-77.corp reboot")
    assert person.learn()["added"] == 4
    kept = everything_kept(brain) + json.dumps(person.turns())
    assert "OSError: [REDACTED" in kept and "ssh [private] reboot" in kept
    assert not [secret for secret in (TOKEN, "HUSH", "hush-77") if secret in kept]


def test_a_team_gateway_needs_a_yes_of_its_own(brain, person):
    person.claude().ask("For this machine")
    person.learn()
    token = json.loads(person.run("token", "create", "sharer", "--json").stdout)["token"]
    remote = {"BRAIN_URL": brain.serve(), "BRAIN_TOKEN": token}
    try:
        person.claude().ask("For the team")
        refused = person.run("learn", "sessions", check=False, **remote)
        assert refused.returncode and "--share" in refused.stderr
        person.run("learn", "update", **remote)
        assert len(person.turns()) == 1
        assert person.learn("--share", **remote)["added"] == 1
        assert person.learn("--undo", **remote)["removed"] == 1
        assert not person.learn(check=False, **remote)["success"]
    finally:
        brain.servers[-1].terminate()
        brain.servers.pop().wait(30)
