"""The edit hook's run time in a large repository with many worktrees."""

import argparse
import json
import resource
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from benchmarks.measuring import report, spread, timed_ms
from tests.harness import running_brain
from tests.repositories import git

RUNS = 30
KINDS = {
    "untouched": "no other worktree has touched",
    "one": "one worktree is changing",
    "uncommitted": "all are changing",
    "committed": "all have committed",
    "squashed": "all have had squashed into main, which changed it again",
}
"""Each has RUNS files of its own, in a folder of that name."""


def hot_files(kind):
    return [f"{kind}/f{number}.py" for number in range(RUNS)]


def rewrite(root, paths, line, text):
    for path in paths:
        lines = (root / path).read_text().splitlines(keepends=True)
        lines[line] = f"{text}\n"
        (root / path).write_text("".join(lines))


def commit(root, *folders):
    git(root, "commit", "-m", "Work", "--", *folders)


def build(folder, files, worktrees):
    """Each worktree starts from a commit of its own on main, and is checked out in full."""
    main = folder / "main"
    main.mkdir(parents=True)
    git(main, "init", "-b", "main")
    git(main, "config", "gc.auto", "0")
    hot = [path for kind in KINDS for path in hot_files(kind)]
    cold = [f"src/p{n % 50}/m{n % 1000}/f{n}.py" for n in range(files - len(hot))]
    stream = ["commit refs/heads/main\ncommitter test <test@example.com> 0 +0000\ndata 0\n"]
    for paths, lines in ((hot, 600), (cold, 1)):
        for path in paths:
            text = "".join(f"value_{line} = load({path!r}, {line})\n" for line in range(lines))
            stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    subprocess.run(
        ["git", "fast-import", "--quiet"], input="".join(stream), cwd=main, text=True, check=True
    )
    git(main, "reset", "--hard")
    for number in range(1, worktrees + 1):
        root, line = folder / f"w{number}", number * 5
        git(main, "worktree", "add", "-b", root.name, root)
        if number > 1:  # The first is the one in which the hook runs.
            for kind in ("squashed", "committed"):
                rewrite(root, hot_files(kind), line, f"by = {number}")
                commit(root, kind)
            rewrite(root, hot_files("uncommitted"), line, f"by = {number}")
            rewrite(main, hot_files("squashed"), line, f"by = {number}")
        rewrite(main, hot_files("squashed"), 0, f"version = {number}")
        commit(main, "squashed")
    rewrite(folder / "w2", hot_files("one"), 1, "by = 2")
    (folder / "ready").touch()


def children_cpu_ms():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (used.ru_utime + used.ru_stime)


def measure(brain, folder):
    root, sessions = folder / "w1", count()
    others = len([*folder.glob("w*")]) - 1
    warnings = {"one": 1, "uncommitted": others, "committed": others}

    def edit(path, session, expected, at=root, **env):
        """Runs the hook and then, as the host would, changes the file."""
        event = {"hook_event_name": "PreToolUse", "session_id": str(session), "cwd": str(at)}
        event |= {"tool_name": "Edit", "tool_input": {"file_path": str(at / path)}}
        done = []
        took = timed_ms(
            lambda: done.append(brain.run("hook", "claude-code", stdin=json.dumps(event), **env))
        )
        assert not done[0].stderr and "deny" not in done[0].stdout, done[0]
        assert done[0].stdout.count("in another worktree") == expected, done[0].stdout
        rewrite(at, [path], -1, f"edited = {took}")
        return took

    def series(name, paths, session, expected, **env):
        before = children_cpu_ms()
        times = [edit(path, session, expected, **env) for path in paths]
        report(name, **spread(times), cpu_ms=round((children_cpu_ms() - before) / len(times), 1))

    def start_afresh():
        git(root, "checkout", "--", *KINDS)
        for kept in ("brain", "worktrees/w1/brain"):
            shutil.rmtree(folder / "main/.git" / kept, ignore_errors=True)

    plain = folder / "plain"
    shutil.copytree(root / "untouched", plain, dirs_exist_ok=True)
    series("for comparison, outside git", [path.name for path in plain.iterdir()], "-", 0, at=plain)
    for kind, description in KINDS.items():
        start_afresh()
        session = next(sessions)
        series(
            f"first edit of a file that {description}",
            hot_files(kind),
            session,
            warnings.get(kind, 0),
        )
        series("  and its next edit", hot_files(kind), session, 0)
    start_afresh()
    name = "first edit of a file that all are changing, with BRAIN_AUTO_LEASE"
    leasing = {"BRAIN_AUTO_LEASE": "true", "BRAIN_PROJECT": "leasing"}
    series(name, hot_files("uncommitted"), next(sessions), others, **leasing)
    start_afresh()
    agent = brain.agent(cwd=root)
    for kind in ("untouched", "uncommitted"):
        paths = hot_files(kind)
        times = [timed_ms(agent.call, "lock_acquire", filePath=path) for path in paths]
        report(f"lock_acquire of a file that {KINDS[kind]}", **spread(times))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--worktrees", type=int, default=20, choices=range(2, 22), metavar="2..21")
    parser.add_argument("--folder", type=Path, help="Build the repository here, or reuse it.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.folder or Path(scratch)).resolve()
        if not (folder / "ready").exists():
            build(folder, given.files, given.worktrees)
        with running_brain() as brain:
            measure(brain, folder)


if __name__ == "__main__":
    main()
