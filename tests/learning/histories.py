"""Repositories with any history, however odd."""

import os
import subprocess

from brain.learning.git_reader import GitReader
from brain.learning.repository import Repository
from brain.learning.sending import Unreadable

_START_S = 1_700_000_000


class History:
    def __init__(self, folder, *, cloned_from=None, options=()):
        self.folder, self._made = folder, 0
        folder.mkdir(parents=True, exist_ok=True)
        if cloned_from:
            cloned_from.git("config", "uploadpack.allowFilter", "true")
            self.git("clone", *options, f"file://{cloned_from.folder}", ".")
            self._made = 1000
        elif not (folder / ".git").exists():
            self.git("init", "-b", "main", *options)

    def git(self, *words, given=b""):
        self._made += 1
        at = f"{_START_S + 60 * self._made} +0000"
        env = os.environ | {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at}
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        done = subprocess.run(command, cwd=self.folder, env=env, input=given, capture_output=True)
        assert not done.returncode, done.stderr
        return done.stdout.decode().strip()

    def commit(self, message, *paths, options=()):
        for path in paths:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / path).open("a", encoding="utf-8") as file:
                file.writelines(f"{self._made} {path!r} {line}\n" for line in range(5))
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message, *options)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def merge(self, branch, message):
        self.git("merge", "--no-ff", branch, "-m", message)
        return self.head

    def forge(self, message, *, author=b"a <a@b> 1700000000 +0000", headers=b"", paths=None):
        """A commit of any bytes, on top of HEAD. With `paths`, it has those files alone."""
        tree = self.git("rev-parse", "HEAD^{tree}")
        if paths is not None:
            blob = self.git("hash-object", "-w", "--stdin").encode()
            entries = b"".join(b"100644 blob %s\t%s\0" % (blob, path) for path in paths)
            tree = self.git("mktree", "-z", given=entries)
        head = f"tree {tree}\nparent {self.head}\n".encode()
        stored = b"%sauthor %s\ncommitter %s\n%s\n%s" % (head, author, author, headers, message)
        made = self.git("hash-object", "-w", "--literally", "-t", "commit", "--stdin", given=stored)
        self.git("update-ref", "HEAD", made)
        return made

    def object_file(self, name):
        found = self.git("rev-parse", name)
        return self.folder / ".git/objects" / found[:2] / found[2:]

    def read(self):
        """The episodes by id, the oldest first, and the reason for each place that was not read."""
        repository = Repository(self.folder)
        items = list(
            GitReader(repository).read(repository.walk(repository.refs().learned).ids[::-1])
        )
        unreadable = dict(item for item in items if isinstance(item, Unreadable))
        return {item.id: item for item in items if not isinstance(item, Unreadable)}, unreadable
