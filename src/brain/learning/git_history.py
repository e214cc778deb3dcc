"""Brings the store's commits in step with one clone: adds the new, and removes the rewritten."""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from brain.atomic_files import replacing
from brain.gateway.client import Client
from brain.learning import following, sending
from brain.learning.git_reader import GitReader
from brain.learning.repository import Refs, Repository
from brain.learning.sending import Bookmark, Item, OnProgress, Tally, Unreadable
from brain.schemas.episodes import Episode
from brain.settings.model import Settings
from brain.workspace.code_index import CodeIndex
from brain.workspace.worktrees import Tree, digest

_RECHECKED = 500
"""Another clone may have removed a commit that this one still has. It is nearly always recent."""
_MOST_TIPS = 2500
"""As many as a bookmark holds. Without the others, the next run only asks about more commits."""
_NO_CONTENTS = Unreadable(
    "This partial clone",
    "It lacks old files' contents, so a file that was renamed and edited at once reads as two.",
)


class _Ledger:
    """The commits that this clone was the first to send to one store.

    It is in the git folder, so a new clone in the same place does not inherit it. A clone that
    cannot be written to has none, and cannot have its history rewritten either.
    """

    def __init__(self, tree: Tree, client: Client, settings: Settings) -> None:
        store = following.folder(settings.home, client.caller.project, settings.url)
        self._path = tree.common / "brain" / f"learned-{digest(str(store))}"

    def read(self) -> set[str]:
        return set(self._path.read_text("latin-1").split() if self._path.exists() else ())

    def add(self, commit_id: str) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(f"\n{commit_id}")

    def drop(self, ids: set[str]) -> None:
        if ids:
            with suppress(OSError), replacing(self._path) as file:
                file.write("\n".join(self.read() - ids).encode("latin-1"))


async def learn(client: Client, settings: Settings, on_progress: OnProgress) -> Tally:
    repository = Repository(client.workspace.root)
    refs, ledger = repository.refs(), _Ledger(repository.tree, client, settings)
    key, boundary = f"git:{repository.tree.clone}", _digest_of(repository.boundary)
    before = json.loads((await sending.bookmarks(client, "commit", [key])).get(key, "{}"))
    same_depth = before.get("boundary") == boundary
    gone = _unreached(repository, refs, ledger.read())
    if repository.boundary and not same_depth:  # They have been cut off, not rewritten.
        ledger.drop(gone)
        gone = set()

    ids = _candidates(repository, refs, before["tips"] if same_depth else [])
    stored = await sending.stored(client, "commit", ids)
    reader = GitReader(repository)

    def items() -> Iterator[Item]:
        for name in refs.broken:
            yield Unreadable(name, "It leads to no commit that can be read: see `git fsck`.")
        if repository.is_partial:
            yield _NO_CONTENTS
        # One that is stored without files may have come from a shallow or partial clone.
        wanted = [commit_id for commit_id in ids if not stored.get(commit_id)]
        for item in reader.read(wanted):
            if not isinstance(item, Episode):
                yield item
            elif item.id not in stored:
                ledger.add(item.id)
                yield item
            elif item.files:
                yield item
        tips = [] if reader.lacked_objects else refs.learned[:_MOST_TIPS]
        if (place := {"boundary": boundary, "tips": tips}) != before:
            yield Bookmark(key, json.dumps(place))

    if not same_depth:  # So that an interruption is not taken for another change of depth.
        start = Bookmark(key, json.dumps(before := {"boundary": boundary, "tips": []}))
        await sending.send(client, "commit", [start])
    tally = await sending.send(client, "commit", items(), on_progress)
    tally.removed = await sending.unlearn(client, "commit", gone)
    ledger.drop(gone)
    try:
        await asyncio.to_thread(CodeIndex(repository.tree).update)
    except OSError as error:
        tally.note(Unreadable("The work tree's files", f"They could not be indexed: {error}"))
    return tally


async def undo(client: Client, settings: Settings, *, keeps_index: bool = False) -> int:
    """Removes all of the project's commits, whoever sent them."""
    removed = await sending.unlearn(client, "commit")
    if tree := Tree.at(client.workspace.root):
        ledger = _Ledger(tree, client, settings)
        ledger.drop(ledger.read())
        if not keeps_index:
            with suppress(OSError):
                CodeIndex(tree).remove()
    return removed


def _candidates(repository: Repository, refs: Refs, learned_tips: list[str]) -> list[str]:
    """The commits that the store may lack, the oldest first."""
    new = repository.walk(refs.learned, without=learned_tips).ids
    recent = repository.walk(learned_tips and refs.learned, most=_RECHECKED).ids
    return list(dict.fromkeys([*new, *recent]))[::-1]


def _unreached(repository: Repository, refs: Refs, sent: set[str]) -> set[str]:
    """None of them if the repository is damaged, since it is then not known what refs reach."""
    if not sent or refs.broken:
        return set()
    reached = repository.walk(refs.keeping)
    return sent.difference(reached.ids) if reached.is_whole else set()


def _digest_of(ids: Iterable[str]) -> str:
    return digest(" ".join(sorted(ids)))
