"""Git repositories for tests."""

import subprocess


def git(folder, *words, check=True, env=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *map(str, words)]
    return subprocess.run(command, cwd=folder, env=env, check=check, capture_output=True, text=True)


def new_repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    return folder


def add_submodule(parent, library, folder):
    allowed = ("-c", "protocol.file.allow=always")
    git(parent, *allowed, "submodule", "add", library, folder)
    git(parent, "commit", "-m", f"Add {folder}")
    check_out_submodules(parent)
    return parent / folder


def check_out_submodules(tree):
    git(tree, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
