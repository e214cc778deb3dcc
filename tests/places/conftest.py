import unicodedata

import pytest

from tests.repositories import add_submodule, check_out_submodules, git, new_repository

DECOMPOSED = unicodedata.normalize("NFD", "crème")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with a repository, `shop`, in every layout that git allows, and its neighbours."""
    desk = tmp_path_factory.mktemp("desk").resolve()
    shop, money, digits = (new_repository(desk / name) for name in ("shop", "money", "digits"))
    for name in ("blog", "shop/scratch/toy", DECOMPOSED):
        new_repository(desk / name)
    add_submodule(money, digits, "deps/digits")
    add_submodule(shop, money, "libs/money")
    git(shop, "clone", digits, "libs/#cloned first")
    add_submodule(shop, digits, "libs/#cloned first")
    git(shop, "worktree", "add", "-b", "nested", ".claude/worktrees/fix")
    git(shop, "worktree", "add", "-b", "beside", "../beside")
    check_out_submodules(desk / "beside")
    git(shop / "libs/money", "worktree", "add", "-b", "rounding", desk / "rounding")
    git(desk, "clone", "--bare", shop, "shop.git")
    git(desk / "shop.git", "worktree", "add", "-b", "of-bare", "../of-bare")
    for hollow in (desk, shop / "src"):
        (hollow / ".git").mkdir(parents=True)
    (desk / "shortcut").symlink_to("shop/src")
    (shop / "to-blog").symlink_to("../blog")
    return desk
