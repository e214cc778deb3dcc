"""Guards a repository whose hooks folder is no place for the guard.

Such a folder may be tracked, shared, missing from a worktree, or rewritten by Husky. So git is
pointed at a folder of brain's, where each hook hands over to the user's own. Husky sets
`core.hooksPath` again at every `npm install`: brain's value is in an included file, read later.
"""

import re
from functools import partial
from pathlib import Path

from brain.hosts import guard_script
from brain.hosts.changes import Plan, read, replace
from brain.hosts.launch import Launch
from brain.hosts.repository import RELAY, Repository

_RELAYED = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-push", "pre-auto-gc"),
    *("pre-receive", "update", "proc-receive", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
_RELAYED_IF_PRESENT = ("push-to-checkout", "reference-transaction", "post-index-change")
"""The first changes what git does just by being there. The others would slow most commands."""
_OURS = f"/{RELAY}/config$"
_MARK = b"# brain relay: runs the hook that git would run without brain.\n"
_HAND_OVER = rb"""brain_own=$(git config --type=path --get-all core.hooksPath |
  sed -n -e '\|/%s$|!h' -e '${x;p;}')
brain_own="${brain_own:-${0%%/*/*}/hooks}/${0##*/}"
if [ -x "$brain_own" ]; then exec "$brain_own" "$@"; fi
""" % RELAY.encode()


class Relay:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._folder = repository, repository.common / RELAY
        self._config = self._folder / "config"

    @property
    def installed(self) -> bool:
        return self._config.exists()

    def launch(self) -> Launch | None:
        return guard_script.launch_in(read(self._folder / "pre-commit"))

    def install(self, plan: Plan, launch: Launch) -> None:
        repository = self._repository
        present = [
            name
            for name in _RELAYED_IF_PRESENT
            if any((folder / name).exists() for folder in repository.hooks_folders)
        ]
        scripts = {self._folder / name: _script(name, launch) for name in (*_RELAYED, *present)}
        # A hook that another tool has put here, as Git LFS may, stays unless the guard needs it.
        changed = {
            path: script
            for path, script in scripts.items()
            if read(path) != script and (path.name in guard_script.HOOKS or _is_free(path))
        }
        if changed:
            summary = f"write {self._folder}: the guard, and hooks that run your own"
            plan.add(summary, self._config, partial(self._write, changed))
        in_force = [repository.hooks_paths(tree)[-1:] for tree in (None, *repository.trees)]
        if any(value != [str(self._folder)] for value in in_force):
            for file in (repository.common / "config", *repository.overriding_configs):
                summary = f"update {file}: include {self._config}, which sets core.hooksPath"
                plan.add(summary, file, partial(self._include_in, file))

    def uninstall(self, plan: Plan) -> None:
        common = self._repository.common
        for file in (*common.glob("config*"), *common.glob("worktrees/*/config.worktree")):
            if file.name in ("config", "config.worktree") and self._includes(file):
                summary = f"update {file}: stop including {self._config}"
                plan.add(summary, file, partial(self._exclude_from, file))
        if self.installed:
            plan.add(f"delete {self._folder}", self._config, self._delete)

    def _write(self, scripts: dict[Path, bytes]) -> None:
        for path, script in scripts.items():
            if not _is_free(path):
                path.replace(path.with_name(f"{path.name}.before-brain"))
            replace(path, script, 0o755)

    def _delete(self) -> None:
        self._config.unlink()
        for path in self._folder.iterdir():
            if path.is_file() and _is_free(path):
                path.unlink()
        if not any(self._folder.iterdir()):
            self._folder.rmdir()

    def _include_in(self, file: Path) -> None:
        """Only at this path: moved or mounted elsewhere, the repository runs the user's hooks."""
        change = self._repository.change
        change("config", f"--file={self._config}", "core.hooksPath", str(self._folder))
        self._exclude_from(file)
        here = re.sub(r"[\\*?\[]", r"\\\g<0>", str(self._repository.common))
        for pattern in (here, f"{here}/worktrees/*"):
            key = f"includeIf.gitdir:{pattern}.path"
            change("config", f"--file={file}", "--add", key, str(self._config))

    def _exclude_from(self, file: Path) -> None:
        for key in self._includes(file):
            self._repository.change("config", f"--file={file}", "--unset-all", key, _OURS)

    def _includes(self, file: Path) -> set[str]:
        asked = ("--name-only", "--get-regexp", r"^includeif\..*\.path$", _OURS)
        return set(self._repository.ask("config", f"--file={file}", *asked))


def _script(name: str, launch: Launch) -> bytes:
    guard = guard_script.block(launch, name) if name in guard_script.HOOKS else b""
    return guard_script.SHEBANG + guard + _MARK + _HAND_OVER


def _is_free(path: Path) -> bool:
    """Whether it is missing, or brain's."""
    return _MARK in (read(path) or _MARK)
