import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from huggingface_hub import constants

from brain.importers.finding import notes_of
from brain.supervisor import install
from tests.harness import THRIFTY, Brain, free_port
from tests.transcripts.writers import ClaudeSession


def with_a_past(user):
    user.shop()
    user.write("repo/CLAUDE.md", "# Rules\n\nRun the linter before every push.\n")
    user.write("repo/docs/adr/0001-queue.md", "# Use a queue\n\nOrders wait in Redis.\n")
    session = ClaudeSession(user.home, user.cwd)
    session.ask("Why is the checkout slow?")
    session.answer("It waits for the tax service.")


def kinds_learned(user):
    return {episode["source"] for episode in user.records("episode")}


def test_the_defaults_set_up_hosts_learn_and_search_and_a_second_run_changes_nothing(user, brain):
    with_a_past(user.join(brain))
    user.write("bin/codex", "#!/bin/sh\n", 0o755)
    user.cwd /= "src"
    said = user.brain("init", "--yes")
    assert user.entry("claude-code")["args"] == user.entry("codex")["args"] == ["mcp"]
    assert not (user.home / ".cursor").exists()
    assert "Learned 2 commits" in said and "Imported 2 parts" in said
    history, by_meaning = said.split("$ brain history")[1].split("$ brain semantic-recall")
    assert "src/pay.py" in history and "keyword only" not in history
    assert "Orders wait in Redis" in by_meaning and "Run the linter" in by_meaning
    assert kinds_learned(user) == {"git"}

    hosts = [user.files(folder) for folder in (".claude", ".codex", ".agents")]
    said = user.brain("init", "--yes")
    assert said.count("already set up") == 2 and "No new commits" in said
    assert [user.files(folder) for folder in (".claude", ".codex", ".agents")] == hosts
    assert len(user.records("memory")) == 2


def test_piped_answers_count_and_a_broken_host_stops_nothing_else(user, brain):
    with_a_past(user.join(brain))
    broken = user.write(".cursor/mcp.json", "{broken")
    said = user.brain("init", stdin="\nyes\nn\n", status=1)
    assert f"cursor: Cannot use {broken}" in said and broken.read_text() == "{broken"
    assert user.entry("claude-code") and "$ brain history" in said
    assert kinds_learned(user) == {"git", "claude-code"} and not user.records("memory")


@pytest.fixture
def own():
    """With the servers but no model in its cache, which their user has to be able to enter."""
    folder = tempfile.TemporaryDirectory(prefix="brain-")
    with folder as top, closing(Brain(top, **THRIFTY)) as brain:
        servers, cache = install.prefix(brain.settings.cache), Path(top, "cache")
        Path(top).chmod(0o755)
        cache.mkdir()
        (cache / servers.name).symlink_to(servers)
        brain.env["BRAIN_CACHE"] = str(cache)
        yield brain


def test_run_again_with_the_hub_mended_it_reaches_a_search_by_meaning(user, own):
    """The stack stays up meanwhile, with the variables that it was started with."""
    user.shop()
    user.write("repo/CLAUDE.md", "# Rules\n\nRun the linter before every push.\n")
    user.join(own).env["HF_HUB_OFFLINE"] = "0"
    said = user.brain("init", "--yes", status=1, HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    assert "Cannot load the model" in said and "$ brain recall" in said
    before = own.pids()
    said = user.brain("init", "--yes", HF_HOME=constants.HF_HOME)
    assert "Run the linter" in said.split("$ brain semantic-recall")[1]
    assert own.pids() == before


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "words"),
    [([], "", 1, "--yes"), ([], "n\n", 1, "Nothing was"), (["--dry-run"], "", 0, "dry run")],
)
def test_without_agreement_nothing_is_written(user, arguments, stdin, status, words):
    with_a_past(user)
    before = user.files(), set(user.home.rglob("*"))
    said = user.brain("init", *arguments, stdin=stdin, status=status)
    assert words in said and f"create {user.home}/.claude.json" in said and "CLAUDE.md" in said
    assert (user.files(), set(user.home.rglob("*"))) == before


@pytest.mark.parametrize("in_git", [True, False])
def test_it_works_with_no_host_and_nothing_to_learn(user, brain, in_git):
    user.join(brain)
    if in_git:
        user.repository()
    said = user.brain("init", "--yes")
    assert "No host was found" in said and "$ brain semantic-recall" in said
    assert ("not a git repository" in said) != in_git


def test_what_was_chosen_for_a_host_stays(user):
    chosen = ("--project", "app", "--language", "zh", "--no-allow")
    user.brain("install", "claude-code", *chosen, BRAIN_MODEL="all-MiniLM-L6-v2")
    assert "already set up" in user.brain("init", "--dry-run")
    said = user.brain("init", "--dry-run", BRAIN_HOME=str(user.home / "other"))
    assert f"its BRAIN_HOME was {user.env['BRAIN_HOME']}" in said


def test_a_gateway_that_is_down_is_one_fault_and_starts_no_stack(user):
    with_a_past(user)
    said = user.brain("init", "-y", BRAIN_URL=f"http://127.0.0.1:{free_port()}", status=1)
    assert "The gateway: " in said and "Commits: " not in said
    assert user.entry("claude-code") and not (user.home / "cache").exists()


def test_without_the_model_it_learns_and_ends_with_a_search_by_keyword(user, unstarted):
    with_a_past(user.join(unstarted))
    said = user.brain("init", "--yes", BRAIN_MODEL=str(user.home / "absent"), status=1)
    assert "Search by meaning: Cannot load the model" in said and "Learned 2 commits" in said
    assert ".md" in said.split("$ brain recall")[1]


def test_the_notes_that_are_found(user):
    user.repository()
    wanted = ["AGENTS.md", "api/CLAUDE.md", "doc/architecture/decisions/2.md", "docs/ADR/1-é.md"]
    others = ["README.md", "docs/ADR/README.md", "docs/ADR/0000-template.md", "vendor/x/AGENTS.md"]
    for name in (*wanted, *others, "CLAUDE.md", "build/AGENTS.md"):
        user.write(f"repo/{name}", "Text")
    user.write("repo/.gitignore", "/CLAUDE.md\nbuild\n")
    (user.cwd / "api/AGENTS.md").symlink_to(user.write("private.md", "Text"))
    found = {user.cwd / name for name in wanted}
    assert set(notes_of(user.cwd, even_ignored=False)) == found
    assert set(notes_of(user.cwd, even_ignored=True)) == found | {user.cwd / "CLAUDE.md"}
