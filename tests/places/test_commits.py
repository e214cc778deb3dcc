from tests.repositories import add_submodule, check_out_submodules, git, new_repository


def test_a_commit_in_any_worktree_or_submodule_is_held_to_the_projects_leases(brain, tmp_path):
    game, engine = (new_repository(tmp_path / name) for name in ("game", "engine"))
    add_submodule(game, engine, "parts/engine")
    git(game, "worktree", "add", "../port")
    check_out_submodules(tmp_path / "port")
    git(game, "config", "core.hooksPath", "tools/hooks")
    assert "Warning: git gives each checkout" in brain.run("install", "--git", cwd=game).stdout
    holder = brain.agent(name="holder", cwd=game)
    holder.call("lock_acquire", filePath="map.c", alsoPaths=["parts/engine/draw.c"])

    env = brain.env | {"BRAIN_AGENT": "committer"}

    def commits(tree, name):
        (tmp_path / tree / name).write_text(tree)
        git(tmp_path / tree, "add", name)
        # With a path, git gives its hooks an index of their own.
        done = git(tmp_path / tree, "commit", "-m", "Edit", name, check=False, env=env)
        assert done.returncode == 0 or "holder" in done.stderr
        return done.returncode == 0

    for tree, leased, free in [
        ("port", "map.c", "draw.c"),
        ("game/parts/engine", "draw.c", "map.c"),
        ("port/parts/engine", "draw.c", "map.c"),
    ]:
        assert (commits(tree, leased), commits(tree, free)) == (False, True)
    brain.run("uninstall", "--git", cwd=game)
    assert commits("port/parts/engine", "draw.c")
