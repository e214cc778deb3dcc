import unicodedata

import pytest

from brain.workspace.branches import branch_in
from brain.workspace.files import Workspace
from brain.workspace.project import project_of
from tests.places.conftest import DECOMPOSED
from tests.repositories import git, new_repository

PLACES = [
    ("shop/src/not/yet.py", "shop", "src/not/yet.py"),
    ("shop/src/**/*.py", "shop", "src/**/*.py"),
    ("shop", "shop", "."),
    ("shop/.claude/worktrees/fix/src/cart.py", "shop", "src/cart.py"),
    ("beside/src/cart.py", "shop", "src/cart.py"),
    ("of-bare/src/cart.py", "shop", "src/cart.py"),
    ("blog/../shop/src/cart.py", "shop", "src/cart.py"),
    ("shortcut/cart.py", "shop", "src/cart.py"),
    ("shop/libs/money", "shop", "libs/money"),
    ("shop/libs/money/sum.py", "shop", "libs/money/sum.py"),
    ("beside/libs/money/sum.py", "shop", "libs/money/sum.py"),
    ("of-bare/libs/money/sum.py", "shop", "libs/money/sum.py"),
    ("rounding/sum.py", "shop", "libs/money/sum.py"),
    ("beside/libs/money/deps/digits/9.py", "shop", "libs/money/deps/digits/9.py"),
    ("shop/libs/#cloned first/9.py", "shop", "libs/#cloned first/9.py"),
    ("money/sum.py", "money", "sum.py"),
    ("shop/scratch/toy/cart.py", "shop/scratch/toy", "cart.py"),
    ("shop/to-blog/post.md", "blog", "post.md"),
    (f"{DECOMPOSED}/{DECOMPOSED}.md", DECOMPOSED, "crème.md"),
    ("crème/crème.md", DECOMPOSED, "crème.md"),
]
FOLDERS = [".", "shop/src", "shop/.claude/worktrees/fix", "beside/libs/money", "rounding", "crème"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_file_has_one_project_and_name_from_every_working_folder(desk, folder):
    places = Workspace(desk / folder).locate(f"{desk}/{path}" for path, _, _ in PLACES)
    expected = [(project_of(desk / root), name) for _, root, name in PLACES]
    assert [(place.workspace.project, place.name) for place in places] == expected


def test_a_path_outside_git_stays_with_the_caller(desk):
    for folder, name in (("shop", f"{desk}/todo.txt"), (".", "todo.txt")):
        workspace = Workspace(desk / folder)
        assert workspace.locate([f"{desk}/todo.txt"])[0][:2] == (workspace, name)


def test_a_submodule_takes_relative_paths_with_its_prefix_or_without(desk):
    paths = ["sum.py", "libs/money/sum.py", "../../libs/money/sum.py"]
    names = {place.name for place in Workspace(desk / "beside/libs/money").locate(paths)}
    assert names == {"libs/money/sum.py"}
    (desk / "rounding/libs/money").mkdir(parents=True)
    assert Workspace(desk / "rounding").name("libs/money/new.py") == "libs/money/libs/money/new.py"


def test_a_file_is_read_in_whichever_form_its_folders_are_stored(desk):
    (desk / DECOMPOSED / "pâte").mkdir()
    (desk / DECOMPOSED / "pâte" / unicodedata.normalize("NFD", "brûlée.md")).write_text("sugar")
    workspace = Workspace(desk / DECOMPOSED)
    assert list(workspace.look(["pâte/brûlée.md", "pâte/gone.md"], contents=True)) == [
        "pâte/brûlée.md"
    ]


def test_the_branch_is_that_of_the_work_tree_which_holds_the_file(desk):
    trees = ["shop/.claude/worktrees/fix", "beside/libs/money", "rounding", "of-bare", "."]
    places = Workspace(desk).locate(f"{tree}/a.py" for tree in trees)
    branches = [place.workspace.branch for place in places]
    assert branches == ["nested", "beside", "rounding", "of-bare", None]


def test_a_long_detached_or_rebasing_head_has_a_name(tmp_path):
    root = new_repository(tmp_path)
    git(root, "switch", "-c", "long/" * 60 + "name")
    assert branch_in(root / ".git") == ("long/" * 40)[:199] + "…"
    git(root, "switch", "-c", "tidy")
    git(root, "rebase", "--root", "--exec", "false", check=False)
    assert branch_in(root / ".git") == "tidy"
    git(root, "rebase", "--quit")
    assert branch_in(root / ".git") == f"detached at {git(root, 'rev-parse', '@').stdout[:7]}"
