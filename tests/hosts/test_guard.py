import sys

import pytest

from brain.hosts import guard_script
from brain.hosts.launch import Launch

SHELL_HOOK = (
    '#!/bin/sh -e\necho "$(basename "$0") $(cat "$(dirname "$0")/word")"\nexit ${FAIL:-0}\n'
)
PYTHON_HOOK = (
    f"#!{sys.executable}\nimport os, pathlib, sys\nme = pathlib.Path(sys.argv[0])\n"
    "print(me.name, me.with_name('word').read_text())\nsys.exit(int(os.environ.get('FAIL', 0)))\n"
)


@pytest.mark.parametrize(
    ("script", "linked", "hooks"),
    [
        (SHELL_HOOK, False, ".git/hooks"),
        (SHELL_HOOK, True, ".git/hooks"),
        (PYTHON_HOOK, False, ".git/hooks"),
        (PYTHON_HOOK, True, "my hooks"),
    ],
)
def test_the_guard_keeps_an_existing_hook_working(user, script, linked, hooks):
    user.own_executable()
    user.repository()
    if hooks != ".git/hooks":
        user.run("git", "config", "core.hooksPath", hooks)
    user.write(f"repo/{hooks}/word", "ran")
    user.write("repo/check" if linked else f"repo/{hooks}/pre-commit", script, 0o755)
    if linked:
        (user.cwd / hooks / "pre-commit").symlink_to(user.cwd / "check")
    config = user.cwd / ".git/config"
    before = (user.files(f"repo/{hooks}"), config.read_text())
    user.cwd = user.write("repo/src/a.py", "").parent

    user.brain("install", "--git")
    assert "Nothing to change" in user.brain("install", "--git")
    assert user.commit() == f"hook git {user.env['BRAIN_HOME']}\npre-commit ran\n"
    assert "pre-commit ran" not in user.commit(status=1, HELD="1")
    assert "pre-commit ran" in user.commit(status=1, FAIL="1")
    user.brain("uninstall", "--git")
    assert (user.files(f"repo/{hooks}"), config.read_text()) == before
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


def run_husky(user, tree):
    """What Husky 9 does at each `npm install`."""
    user.run("git", "config", "core.hooksPath", ".husky/_")
    user.write(f"{tree}/.husky/_/.gitignore", "*")
    stub = '#!/bin/sh\nown="${0%/*/*}/${0##*/}"\n[ ! -f "$own" ] || exec sh -e "$own" "$@"\n'
    for name in ("pre-commit", "commit-msg"):
        user.write(f"{tree}/.husky/_/{name}", stub, 0o755)


@pytest.mark.parametrize("husky_first", [True, False])
def test_the_guard_outlasts_husky_and_covers_later_worktrees(user, husky_first):
    user.own_executable()
    user.repository()
    user.write("repo/.husky/pre-commit", "echo linted; exit ${FAIL:-0}\n")
    user.write("repo/.husky/commit-msg", 'echo "read $(cat "$1")"\n')
    user.run("git", "add", ".")
    user.commit()
    if husky_first:
        run_husky(user, "repo")
    user.brain("install", "--git")
    run_husky(user, "repo")
    assert "Nothing to change" in user.brain("install", "--git")
    assert user.run("git", "status", "--porcelain") == ""
    assert user.commit().endswith("\nlinted\nread x\n")
    user.commit(status=1, FAIL="1")
    user.commit(status=1, HELD="1")

    user.run("git", "worktree", "add", "-q", "../later")
    user.cwd = user.home / "later"
    assert "linted" not in user.commit()
    user.commit(status=1, HELD="1")
    run_husky(user, "later")
    assert "linted" in user.commit()
    user.commit(status=1, HELD="1")
    user.brain("uninstall", "--git")
    assert user.commit(HELD="1") == "linted\nread x\n"
    assert "brain" not in (user.home / "repo/.git/config").read_text()
    assert not (user.home / "repo/.git/brain-hooks").exists()


def test_a_moved_repository_keeps_its_hooks_and_is_guarded_by_installing_again(user):
    user.own_executable()
    user.repository()
    user.write("repo/checks/pre-commit", "#!/bin/sh\necho checked\n", 0o755)
    user.run("git", "config", "extensions.worktreeConfig", "true")
    user.run("git", "config", "--worktree", "core.hooksPath", "checks")
    user.brain("install", "--git")
    user.commit(status=1, HELD="1")
    user.cwd = user.cwd.rename(user.home / 'mo[v]ed "*')
    assert user.commit(HELD="1") == "checked\n"
    user.brain("install", "--git")
    user.commit(status=1, HELD="1")
    assert user.commit().endswith("\nchecked\n")


def test_a_guard_in_a_tracked_hook_is_moved_out_of_it(user):
    executable = user.own_executable()
    user.repository()
    user.run("git", "config", "core.hooksPath", ".husky")
    earlier = guard_script.block(Launch(str(executable), {}), "pre-commit").decode()
    hook = user.write("repo/.husky/pre-commit", f"#!/bin/sh\n{earlier}echo linted\n", 0o755)
    user.write("repo/.husky/pre-commit.before-brain", "#!/bin/sh\necho linted\n")
    user.brain("install", "--git")
    assert [*hook.parent.iterdir()] == [hook]
    assert hook.read_text() == "#!/bin/sh\necho linted\n"
    assert user.commit() == f"hook git {user.env['BRAIN_HOME']}\nlinted\n"
    user.commit(status=1, HELD="1")


def test_a_hook_that_its_manager_will_rewrite_gets_a_warning(user):
    user.repository()
    user.write("repo/.git/hooks/pre-commit", '#!/bin/sh\n[ "$LEFTHOOK" = 0 ] && exit 0\n', 0o755)
    assert "Warning: lefthook" in user.brain("install", "--git")
