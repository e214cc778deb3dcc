"""A file's project and name come from the file, wherever the host was started."""

import unicodedata

import pytest


@pytest.fixture
def submodule(user, shop):
    user.git(shop, "submodule", "add", user.repository(shop.parent / "library"), "vendor")
    user.git(shop, "commit", "-m", "Add the library")
    return shop / "vendor"


def test_claude_codes_own_worktree(claude_code, user, shop):
    user.teammate_leases(shop, "tax.py")
    terminal, nested = claude_code.open(shop, "--worktree", "fix"), shop / ".claude/worktrees/fix"
    name = terminal.lease(nested / "cart.py")
    assert user.leased(shop) == ["cart.py", "tax.py"]
    terminal.edits(nested / "cart.py")
    terminal.is_denied(nested / "tax.py", "teammate")
    claude_code.open(shop).is_denied(nested / "cart.py", name)


def test_files_of_other_worktrees(host, user, shop):
    side, nested = user.worktree(shop, "side"), shop / "trees/nested"
    user.git(shop, "worktree", "add", nested)
    user.teammate_leases(shop, "tax.py")
    terminal = host.open(side)
    terminal.lease(nested / "cart.py")
    assert user.leased(shop) == ["cart.py", "tax.py"]
    for worktree in (side, shop, nested):
        terminal.edits(worktree / "cart.py")
        terminal.is_denied(worktree / "tax.py", "teammate")


def test_from_the_parent_folder(host, user, shop):
    user.teammate_leases(shop, "tax.py")
    terminal = host.open(shop.parent)
    terminal.is_denied("shop/tax.py", "teammate")
    terminal.lease("shop/cart.py")
    assert user.leased(shop) == ["cart.py", "tax.py"]
    terminal.edits("shop/cart.py")


def test_files_of_another_repository(host, user, shop):
    blog = user.repository(shop.parent / "blog")
    user.teammate_leases(shop, "menu.py")
    user.teammate_leases(blog, "tax.py")
    terminal = host.open(shop)
    terminal.is_denied(blog / "tax.py", "teammate")
    terminal.edits(shop / "tax.py")
    terminal.is_denied(shop / "menu.py", "teammate")
    terminal.edits(blog / "menu.py")
    terminal.lease(blog / "cart.py")
    assert (user.leased(shop), user.leased(blog)) == (["menu.py"], ["cart.py", "tax.py"])
    terminal.edits(blog / "cart.py")


def test_inside_a_submodule(host, user, shop, submodule):
    user.teammate_leases(shop, "vendor/tax.py")
    user.call(shop, "remember", content="Deploy with make ship.")
    inside, outside = host.open(submodule), host.open(shop)
    inside.is_denied("tax.py", "teammate")
    name = inside.lease("cart.py")
    inside.edits("cart.py")
    outside.is_denied("vendor/cart.py", name)
    outside.edits("cart.py")
    assert inside.call("recall", query="ship")["total"] == 1


def test_a_root_in_decomposed_unicode(host, user, tmp_path):
    root = user.repository(tmp_path / unicodedata.normalize("NFD", "café"))
    user.teammate_leases(root, "tax.py")
    terminal = host.open(root)
    terminal.is_denied(root / "tax.py", "teammate")
    terminal.lease(root / "cart.py")
    assert user.leased(root) == ["cart.py", "tax.py"]
    terminal.edits(root / "cart.py")


def test_a_patch_in_codexs_shell_in_another_folder(codex, user, shop):
    side = user.worktree(shop, "side")
    first, second = codex.open(shop), codex.open(shop)
    first.lease("cart.py")
    name, by = second.lease("tax.py"), first.model.edit_in_shell
    first.edits(side / "cart.py", by)
    first.is_denied(side / "tax.py", name, by)


def test_after_claude_code_has_changed_its_folder(claude_code, user, shop):
    blog = user.repository(shop.parent / "blog")
    user.teammate_leases(shop, "tax.py")
    terminal = claude_code.open(shop, "--add-dir", blog)
    terminal.lease("cart.py")
    terminal.shell(f"cd {blog}")
    assert str(blog) in terminal.shell("pwd")
    terminal.edits(shop / "cart.py")
    terminal.is_denied(shop / "tax.py", "teammate")


def test_an_agent_in_the_home_folder_is_warned(host, user):
    [warning] = host.open(user.home).call("lock_list")["notices"]
    assert "home folder" in warning


def add_husky(user, shop):
    """Its layout: a tracked hook, run by an ignored one that only `npm install` makes."""
    (shop / ".husky/_").mkdir(parents=True)
    (shop / ".husky/_/.gitignore").write_text("*\n")
    (shop / ".husky/_/pre-commit").write_text("#!/bin/sh\nsh -e .husky/pre-commit\n")
    (shop / ".husky/_/pre-commit").chmod(0o755)
    (shop / ".husky/pre-commit").write_text("echo The linter has run.\n")
    user.git(shop, "add", ".husky")
    user.git(shop, "commit", "-m", "Add Husky")
    user.git(shop, "config", "core.hooksPath", ".husky/_")


@pytest.mark.parametrize("husky", [False, True], ids=["plain", "husky"])
def test_the_commit_guard_in_every_worktree(host, user, shop, husky):
    if husky:
        add_husky(user, shop)
    user.brain("install", "--git", cwd=shop)
    side = user.worktree(shop, "side")
    user.teammate_leases(shop, "tax.py")
    terminal = host.open(side)
    terminal.lease("cart.py")
    for worktree in (side, shop):
        terminal.cannot_commit(worktree / "tax.py", "teammate")
        output = terminal.commits(worktree / "cart.py")
    assert ("The linter has run." in output) == husky
