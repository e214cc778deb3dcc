import json
import os
import shlex
from pathlib import Path

import pytest

from tests.hosts.user import PLACES

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint 'it"}]}


@pytest.fixture
def user(user):
    """No hook runs here, and the suite's own setting would be copied into every entry."""
    user.env.pop("BRAIN_PATIENCE", None)
    return user


@pytest.mark.parametrize("host", PLACES)
def test_install_is_repeatable_and_uninstall_leaves_no_file(user, host):
    user.brain("install", host, BRAIN_AGENT="me", BRAIN_LOG_LEVEL="debug")
    entry = user.entry(host)
    assert Path(entry["command"]).is_absolute() and os.access(entry["command"], os.X_OK)
    assert entry["args"] == ["mcp"]
    if host == "cursor":
        assert entry["env"].pop("BRAIN_WORKSPACE") == "${workspaceFolder}"
    assert entry["env"] == {"BRAIN_HOME": user.env["BRAIN_HOME"], "BRAIN_LOG_LEVEL": "debug"}
    skills = [user.home / PLACES[host][2] / "skills/brain/SKILL.md"] if PLACES[host][2] else []
    assert list(user.home.rglob("SKILL.md")) == skills

    installed = user.files()
    assert "Nothing to change" in user.brain("install", host, BRAIN_LOG_LEVEL="debug")
    assert user.files() == installed
    user.brain("uninstall", host, BRAIN_HOME="")
    assert user.files() == {}


@pytest.mark.parametrize(
    ("host", "text"),
    [
        ("cursor", '\ufeff{\r\n\t// mine\r\n\t"mcpServers": {\r\n\t\t"a": {} // too\r\n\t}\r\n}'),
        ("cline", '{"mcpServers":{ }}'),
        ("cursor", ""),
        ("openclaw", "// mine\n{\n  agent: {name: 'x',}, /* too */\n  port: 0x10,\n}\n"),
        ("openclaw", "{mcp: {servers: {brain: {command: 'node', /* 1.2 */ args: ['a.js']}}}}"),
        ("codex", '\ufeff# mine\r\nmodel = "x" # too\r\n[mcp_servers.a]\r\ncommand = "a"'),
        ("codex", 'mcp_servers = { a = { command = "a" } }\n'),
        ("codex", '[mcp_servers.brain] # 1.2\ncommand = "node"\n\n# mine\n[tui]\nx = 1\n'),
    ],
)
def test_a_file_keeps_its_form_and_comes_back_byte_for_byte(user, host, text):
    target, link = user.write("dotfiles/file", text, 0o640), user.home / PLACES[host][0]
    link.parent.mkdir(parents=True)
    link.symlink_to(target)
    before = user.files()

    user.brain("install", host)
    assert user.entry(host)["args"] == ["mcp"]
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert Path(f"{link}.before-brain").read_bytes() == text.encode()
    edited = target.read_bytes().decode()
    assert all(edited.count(kept) == text.count(kept) for kept in ("\ufeff", "mine", "too"))
    assert edited.count("\r\n") == (edited.count("\n") if "\r\n" in text else 0)

    user.brain("uninstall", host)
    assert user.files() == before


@pytest.mark.parametrize(
    ("host", "name", "own_events"),
    [
        (
            "claude-code",
            ".claude/settings.json",
            {
                "PreToolUse": ("Write|Edit|MultiEdit|NotebookEdit", 5),
                "PostToolUse": ("Skill", 5),
                "PostToolUseFailure": (None, 5),
                "Stop": (None, 5),
                "SessionEnd": (None, 5),
            },
        ),
        (
            "codex",
            ".codex/hooks.json",
            {"PreToolUse": ("apply_patch", 5), "PostToolUse": ("Bash", 5), "SessionEnd": (None, 3)},
        ),
    ],
)
def test_hooks_join_the_users_and_run_from_awkward_paths(user, host, name, own_events):
    executable = user.own_executable()
    user.write(
        name, json.dumps({"hooks": {"PreToolUse": [THEIR_HOOK], "PreCompact": []}}, indent=4)
    )
    before = user.files()
    assert ("/hooks:" in user.brain("install", host)) == (host == "codex")

    hooks = json.loads((user.home / name).read_text())["hooks"]
    assert hooks["PreToolUse"][0] == THEIR_HOOK
    ours = {event: groups[-1] for event, groups in hooks.items()}
    common = dict.fromkeys(
        ["SessionStart", "SubagentStart", "UserPromptSubmit", "PreCompact"], (None, 5)
    )
    found = {e: (group.get("matcher"), group["hooks"][0]["timeout"]) for e, group in ours.items()}
    assert found == common | own_events
    (command,) = {group["hooks"][0]["command"] for group in ours.values()}
    assert user.run("sh", "-c", command, BRAIN_HOME="") == f"hook {host} {user.env['BRAIN_HOME']}\n"
    assert user.entry(host)["command"] == str(executable)

    user.brain("uninstall", host)
    assert user.files() == before


def test_later_edits_survive_an_update_and_an_uninstall(user):
    original = {"command": "node", "args": ["server.js"]}
    user.write(".claude.json", json.dumps({"mcpServers": {"brain": original}}))
    user.brain("install", "claude-code", "--project", "old")
    state, settings = user.load(".claude.json"), user.load(".claude/settings.json")
    state["mcpServers"]["brain"]["env"]["PROXY"] = "mine"
    state["mcpServers"]["new"] = {"command": "new"}
    settings["hooks"]["SessionEnd"][0]["hooks"].append(THEIR_HOOK["hooks"][0])
    user.write(".claude.json", json.dumps(state, indent=2))
    user.write(".claude/settings.json", json.dumps(settings | {"model": "x"}, indent=2))

    user.brain("install", "claude-code", BRAIN_HOME="relative")
    moved = str(user.home / "relative")
    assert user.entry("claude-code")["env"] == {"BRAIN_HOME": moved, "PROXY": "mine"}
    (group,) = user.load(".claude/settings.json")["hooks"]["SessionStart"]
    assert shlex.split(group["hooks"][0]["command"])[:-3] == [f"BRAIN_HOME={moved}"]

    user.brain("uninstall", "claude-code")
    assert user.load(".claude.json") == {
        "mcpServers": {"brain": original, "new": {"command": "new"}}
    }
    assert user.load(".claude/settings.json") == {
        "hooks": {"SessionEnd": [{"hooks": THEIR_HOOK["hooks"]}]},
        "model": "x",
    }


def test_codex_comments_added_below_the_server_survive(user):
    config = user.write(".codex/config.toml", 'model = "x"\n')
    user.brain("install", "codex", "--project", "old")
    later = '\n# Trusted\n[projects."/a"]\ntrust_level = "trusted"\n'
    config.write_text(config.read_text() + later)
    user.brain("install", "codex", "--language", "zh")
    assert user.entry("codex")["env"].keys() == {"BRAIN_HOME", "BRAIN_LANGUAGE"}
    user.brain("uninstall", "codex")
    assert config.read_text() == 'model = "x"\n' + later


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{\n"a": 1 "b"}', "line 2"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"SessionEnd": {}}}', "not a list"),
        ("claude-code", ".claude/settings.json", '{"permissions": {"ask": 1}}', "not a list"),
        ("codex", ".codex/hooks.json", "[]", "top level is not an object"),
        ("codex", ".codex/config.toml", "model = ", "Invalid value"),
        ("codex", ".codex/config.toml", "mcp_servers = 3", "not a table"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": null}', "not an object"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": {}, "mcpServers": {}}', "twice"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_before_anything_changes(user, host, name, content, cause):
    path = user.write(name, content)
    before = user.files()
    said = user.brain("install", host, "--url", "https://brain.example", status=1)
    assert str(path) in said and cause in said
    assert user.files() == before


@pytest.mark.parametrize(
    ("host", "variables", "written"),
    [
        (
            "claude-code",
            {"CLAUDE_CONFIG_DIR": "c"},
            {"c/.claude.json", "c/settings.json", "c/settings.json.brain-allowed"}
            | {"c/skills/brain/SKILL.md"},
        ),
        (
            "codex",
            {"CODEX_HOME": "c"},
            {"c/config.toml", "c/hooks.json", ".agents/skills/brain/SKILL.md"},
        ),
        (
            "cline",
            {"CLINE_MCP_SETTINGS_PATH": "m.json", "CLINE_DIR": "c"},
            {"m.json", "c/skills/brain/SKILL.md"},
        ),
        (
            "openclaw",
            {"OPENCLAW_CONFIG_PATH": "o.json5", "OPENCLAW_STATE_DIR": "c"},
            {"o.json5", "c/skills/brain/SKILL.md"},
        ),
    ],
)
def test_the_hosts_own_variables_move_its_files(user, host, variables, written):
    user.brain("install", host, **{k: str(user.home / v) for k, v in variables.items()})
    record = "it's a $home/installs.json"
    assert {str(path.relative_to(user.home)) for path in user.files()} == {*written, record}


def test_a_dry_run_writes_nothing_and_shows_no_secret(user):
    user.write(".claude.json", '{"mcpServers": {"a": {"env": {"KEY": "s3cret"}}}}')
    before = set(user.home.rglob("*")), user.files()
    said = user.brain(
        *("install", "claude-code", "--dry-run", "--url", "https://brain.example"),
        BRAIN_TOKEN="s3cret",
        BRAIN_DATABASE_URL="postgresql://me:s3cret@db.example/brain",
    )
    assert f"Would update {user.home}/.claude.json" in said and "PreToolUse" in said
    assert "BRAIN_DATABASE_URL has a password" in said and "s3cret" not in said
    assert (set(user.home.rglob("*")), user.files()) == before


def test_the_token_goes_only_to_brains_config_and_leaves_with_the_last_host(user):
    url = "https://brain.example"
    config = user.write(f"{user.env['BRAIN_HOME']}/config.toml", '# mine\nlanguage = "zh"\n')
    user.brain("install", "codex", "--url", url, BRAIN_TOKEN="s3cret")
    user.brain("install", "claude-desktop", "--url", url, "--token", "s3cret", "--project", "app")
    assert user.load(config) == {"language": "zh", "url": url, "token": "s3cret"}
    assert config.stat().st_mode & 0o777 == 0o600
    assert [path for path, (text, _) in user.files().items() if b"s3cret" in text] == [config]
    assert user.entry("codex")["env"]["BRAIN_URL"] == url
    assert user.entry("claude-desktop")["env"]["BRAIN_PROJECT"] == "app"
    assert f"BRAIN_URL={url}" in (user.home / ".codex/hooks.json").read_text()
    assert "感知" in (user.home / ".agents/skills/brain/SKILL.md").read_text(encoding="utf-8")
    assert "is not for" in user.brain("install", "cursor", "--url", "https://b.example", status=1)

    user.brain("uninstall", "codex")
    assert user.load(config)["token"] == "s3cret"
    user.brain("uninstall", "claude-desktop", BRAIN_HOME="")
    assert list(user.files()) == [config]
    assert config.read_text() == '# mine\nlanguage = "zh"\n'


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "Name a host"),
        (["cursor", "--url", "brain.example"], 1, "https://"),
        (["cursor", "--url", "https://me:pw@brain.example"], 1, "password"),
        (["cursor", "--token", "t"], 1, "--url"),
        (["cursor", "--git"], 1, "inside a repository"),
    ],
)
def test_bad_arguments_change_nothing(user, arguments, status, cause):
    assert cause in user.brain("install", *arguments, status=status)
    assert user.files() == {}
