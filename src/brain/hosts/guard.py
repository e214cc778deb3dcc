"""The commit guard of a git repository, in all its worktrees and submodules."""

from collections.abc import Iterator
from pathlib import Path

from brain.hosts.changes import Plan, read
from brain.hosts.guard_script import HOOKS
from brain.hosts.hook_file import HookFile
from brain.hosts.hook_relay import Relay
from brain.hosts.launch import Launch
from brain.hosts.repository import Repository
from brain.schemas.errors import Invalid, Misconfigured
from brain.workspace.submodules import submodules_in

_LATER_SUBMODULES = (
    "Warning: git gives each checkout of a submodule hooks of its own. After you check one out, "
    "also in a new worktree, run `brain install --git` again to guard it."
)


class Guard:
    def __init__(self, folder: Path) -> None:
        """The guard of the repository that holds `folder`."""
        self._repository = Repository(folder, follows_git_dir=True)

    @property
    def trees(self) -> list[Path]:
        return self._repository.trees

    def launch(self) -> Launch | None:
        places: list[Relay | HookFile] = [
            Relay(self._repository),
            *_hook_files(self._repository.hooks_folders),
        ]
        return next(filter(None, (place.launch() for place in places)), None)

    def install(self, plan: Plan, launch: Launch) -> None:
        done: set[Path] = set()
        _install(plan, self._repository, launch, done)
        for submodule in self._submodules(plan):
            try:
                _install(plan, submodule, launch, done)
            except Misconfigured as error:
                cause = str(error).removesuffix(" Nothing was changed.")
                plan.notes.append(
                    f"Warning: the submodule {submodule.common} has no guard. {cause}"
                )
        if any((tree / ".gitmodules").exists() for tree in self._repository.trees):
            plan.notes.append(_LATER_SUBMODULES)

    def uninstall(self, plan: Plan) -> None:
        repositories = [self._repository, *self._submodules(plan)]
        for repository in repositories:
            Relay(repository).uninstall(plan)
        for hook in _hook_files({folder for one in repositories for folder in one.hooks_folders}):
            hook.uninstall(plan)

    def _submodules(self, plan: Plan) -> list[Repository]:
        found = {}
        for tree in self._repository.trees:
            for submodule in submodules_in(tree):
                try:
                    repository = Repository(submodule.top)
                    found[repository.common] = repository
                except Invalid:
                    plan.notes.append(f"Warning: git cannot read the submodule {submodule.top}.")
        return list(found.values())


def _install(plan: Plan, repository: Repository, launch: Launch, done: set[Path]) -> None:
    """`done` has the hooks folders that are planned for: repositories may share one."""
    hooks, relay = repository.hooks_folder, Relay(repository)
    if hooks.exists() and not hooks.is_dir():
        raise Misconfigured(f"Git's hooks are switched off: {hooks} is not a folder.")
    own = {folder for folder in repository.hooks_folders if _is_own(repository, folder)}
    # A guard that is already in a shared folder stays, since other repositories count on it.
    shared_guard = hooks not in own and any(hook.launch() for hook in _hook_files({hooks}))
    relayed = relay.installed or _needs_relay(repository, shared_guard)
    if relayed:
        relay.install(plan, launch)
        for hook in _hook_files(own):
            hook.uninstall(plan)
    if (shared_guard or not relayed) and hooks not in done:
        done.add(hooks)
        for hook in _hook_files({hooks}):
            hook.install(plan, launch)


def _needs_relay(repository: Repository, shared_guard: bool) -> bool:
    """False if every worktree uses one hooks folder that is safe to edit, and will go on to."""
    hooks = repository.hooks_folder
    # Husky 4 rewrites git's own hooks. Later ones set `core.hooksPath` at the next `npm install`.
    has_husky = b"\n# husky\n" in (read(hooks / "pre-commit") or b"") or any(
        (tree / ".husky").is_dir() for tree in repository.trees
    )
    varies = repository.overriding_configs or not repository.own_hooks_path().is_absolute()
    return (
        has_husky or bool(varies) or not (shared_guard or hooks.is_relative_to(repository.common))
    )


def _is_own(repository: Repository, folder: Path) -> bool:
    return any(map(folder.is_relative_to, (repository.common, *repository.trees)))


def _hook_files(folders: set[Path]) -> Iterator[HookFile]:
    return (HookFile(folder, name) for folder in sorted(folders) for name in HOOKS)
