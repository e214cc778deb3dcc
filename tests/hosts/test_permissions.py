"""What Claude Code may call without asking, and which hooks Codex trusts."""

import json
import tomllib

import pytest

from brain.hosts.catalogue import HOSTS
from brain.hosts.launch import Launch
from brain.hosts.trust import ServerAndTrust
from brain.schemas.catalogue import TOOLS

SETTINGS = ".claude/settings.json"
SAFE = {
    f"mcp__brain__brain_{t}" for t in TOOLS.keys() - {"forget", "cleanup", "lock_force_release"}
}


def rule(tool):
    return f"mcp__brain__brain_{tool}"


def test_the_safe_tools_are_allowed_by_name_shown_and_taken_back(user):
    theirs = {"allow": ["Bash(ls)", rule("get")], "ask": [rule("lock_*")], "deny": [rule("plan")]}
    user.write(SETTINGS, json.dumps({"permissions": theirs}, indent=2))
    before = user.files()
    added = {r for r in SAFE if "_lock_" not in r} - {rule("get"), rule("plan")}
    shown = user.brain("install", "claude-code", "--dry-run")
    assert all(r in shown for r in added) and rule("forget") not in shown
    assert user.files() == before

    user.brain("install", "claude-code")
    now = user.load(SETTINGS)["permissions"]
    assert now | {"allow": now["allow"][:2]} == theirs and set(now["allow"][2:]) == added
    user.brain("uninstall", "claude-code")
    assert user.files() == before


def test_rules_that_the_user_adds_or_removes_later_stay_that_way(user):
    def allowed(change=None):
        settings = user.load(SETTINGS)
        if change:
            settings["permissions"] = {"allow": change}
            user.write(SETTINGS, json.dumps(settings, indent=2))
        return settings.get("permissions", {}).get("allow")

    user.brain("install", "claude-code", "--no-allow")  # As a release left it.
    assert allowed() is None
    allowed([rule("search")])
    user.brain("install", "claude-code")
    assert sorted(allowed()) == sorted(SAFE)
    allowed([*(r for r in allowed() if r != rule("remember")), rule("forget")])
    assert "Nothing to change" in user.brain("install", "claude-code")
    user.brain("install", "claude-code", "--no-allow")
    assert allowed() == [rule("search"), rule("forget")]
    user.brain("install", "claude-code")
    user.brain("uninstall", "claude-code")
    assert user.load(SETTINGS) == {"permissions": {"allow": [rule("search"), rule("forget")]}}


def test_other_hooks_keep_their_trust_through_an_update_and_an_uninstall(user):
    def handler(name):
        return {"type": "command", "command": name}

    def keys():
        return {
            f"{path}:{'pre_tool_use' if event == 'PreToolUse' else 'stop'}:{g}:{h}": one["command"]
            for event, groups in user.load(path)["hooks"].items()
            for g, group in enumerate(groups)
            for h, one in enumerate(group["hooks"])
            if event in ("PreToolUse", "Stop")
        }

    def trusted():
        state = user.load(".codex/config.toml")["hooks"]["state"]
        return {key: value["trusted_hash"] for key, value in state.items()}

    first = {event: [{"hooks": [handler(event)]}] for event in ("PreToolUse", "Stop")}
    path = user.write(".codex/hooks.json", json.dumps({"hooks": first}))
    user.brain("install", "codex")
    hooks = user.load(path)
    hooks["hooks"]["PreToolUse"] += [
        {"hooks": [handler("b"), handler("c")]},
        {"hooks": [handler("d")]},
    ]
    user.write(path, json.dumps(hooks))
    elsewhere = {"/repository/.codex/hooks.json:pre_tool_use:2:0": "elsewhere"}
    with (user.home / ".codex/config.toml").open("a") as config:
        for key, command in (keys() | elsewhere).items():
            config.write(
                f"\n[hooks.state.{json.dumps(key)}]\ntrusted_hash = {json.dumps(command)}\n"
            )
    user.brain("install", "codex")
    assert trusted() == keys() | elsewhere
    user.brain("uninstall", "codex")
    assert trusted() == keys() | elsewhere and len(keys()) == 5


@pytest.mark.parametrize(
    "layout",
    [
        '[hooks.state]\n\n[hooks.state."{0}:0:0"]\nn = 0\n\n[hooks.state."{0}:0:1"]\nn = 1\n',
        '[hooks.state]\n"{0}:0:0" = {{ n = 0 }}\n"{0}:0:1" = {{ n = 1 }}\n[tui]\nx = 1\n',
        'hooks.state."{0}:0:0".n = 0\nhooks.state."{0}:0:1".n = 1\n',
        'hooks = {{ state = {{ "{0}:0:0" = {{ n = 0 }}, "{0}:0:1" = {{ n = 1 }} }} }}\n',
    ],
)
def test_a_handler_that_shares_brains_group_takes_its_state_along(tmp_path, layout):
    codex = HOSTS["codex"]({"CODEX_HOME": str(tmp_path)})
    handlers = [{"command": Launch("/bin/brain", {}).hook("codex")}, {"command": "theirs"}]
    moves = codex.hooks.moves(json.dumps({"hooks": {"SessionEnd": [{"hooks": handlers}]}}))
    key = f"{codex.hooks.path}:session_end"
    text = ServerAndTrust(codex.server, codex.hooks.path, moves).taken_from(layout.format(key), "")
    assert tomllib.loads(text)["hooks"] == {"state": {f"{key}:0:0": {"n": 1}}}
