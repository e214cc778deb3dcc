import sys

import pytest

SHELL_HOOK = (
    '#!/bin/sh -e\necho "$(basename "$0") $(cat "$(dirname "$0")/word")"\nexit ${FAIL:-0}\n'
)
PYTHON_HOOK = (
    f"#!{sys.executable}\nimport os, pathlib, sys\nme = pathlib.Path(sys.argv[0])\n"
    "print(me.name, me.with_name('word').read_text())\nsys.exit(int(os.environ.get('FAIL', 0)))\n"
)


@pytest.mark.parametrize(
    ("script", "linked"), [(SHELL_HOOK, False), (SHELL_HOOK, True), (PYTHON_HOOK, False)]
)
def test_the_guard_keeps_an_existing_hook_working(user, script, linked):
    user.own_executable()
    user.repository()
    user.run("git", "config", "core.hooksPath", "my hooks")
    user.write("repo/my hooks/word", "ran")
    user.write("repo/check" if linked else "repo/my hooks/pre-commit", script, 0o755)
    if linked:
        (user.cwd / "my hooks/pre-commit").symlink_to("../check")
    before = user.files("repo/my hooks")
    user.cwd /= "my hooks"

    user.brain("install", "--git")
    assert "Nothing to change" in user.brain("install", "--git")
    assert user.commit() == f"hook git {user.env['BRAIN_HOME']}\npre-commit ran\n"
    assert "pre-commit ran" not in user.commit(status=1, HELD="1")
    assert "pre-commit ran" in user.commit(status=1, FAIL="1")
    user.brain("uninstall", "--git")
    assert user.files("repo/my hooks") == before
    assert not list(user.home.rglob("*before-brain*"))


def test_the_guard_covers_all_worktrees_and_yields_when_brain_has_gone(user):
    executable = user.own_executable()
    user.repository()
    user.commit()
    user.run("git", "worktree", "add", "-q", "../tree")
    user.cwd = user.home / "tree"
    user.brain("install", "--git")
    user.commit(status=1, HELD="1")
    user.cwd = user.home / "repo"
    user.commit(status=1, HELD="1")

    executable.write_text("#!/gone/python\n")
    user.commit(HELD="1")
    executable.unlink()
    assert user.commit(HELD="1") == ""
    user.run(sys.executable, "-m", "brain", "uninstall", "--git")
    assert not (user.cwd / ".git/hooks/pre-commit").exists()
