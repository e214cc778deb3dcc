"""A clone in which branches are worked on, merged and deleted."""

from brain.schemas.origins import Origin
from brain.workspace.files import Workspace
from brain.workspace.origins import Origins, origin_in
from tests.repositories import git

LINES = "".join(f"rate_{n} = {n}\n" for n in range(30))


class Clone:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def started(cls, folder, default="main"):
        folder.mkdir()
        clone = cls(folder).git(f"init -b {default}")
        (folder / "rates.py").write_text(LINES)
        return clone.git("add -A", "commit -m Start")

    def cloned(self, name, *options):
        git(self.folder.parent, "clone", *options, f"file://{self.folder}", name)
        return Clone(self.folder.parent / name)

    def git(self, *commands):
        for command in commands:
            git(self.folder, *command.split())
        return self

    def commit(self, path, text=None):
        with (self.folder / path).open("a") as file:
            file.write(text or f"a line of {path}\n")
        return self.git("add -A", f"commit -m Add-to-{path}")

    def change(self, old, new):
        path = self.folder / "rates.py"
        path.write_text(path.read_text().replace(old, new))
        return self.git("commit -am Change")

    def save(self):
        origin = origin_in(Workspace(self.folder))
        return origin and {"origin": Origin.model_validate(origin).to_json()}

    def fate(self, reference):
        """As a reader is told it: a branch that cannot be judged is shown as open."""
        return Origins(Workspace(self.folder)).fate(reference["origin"]) or "unmerged"

    def news(self, reference):
        return Origins(Workspace(self.folder)).news(reference["origin"])

    def merge(self, way, branch="feat"):
        ways = {
            "merge": ["checkout main", f"merge --no-ff -m Done {branch}"],
            "fast-forward": [f"rebase main {branch}", "checkout main", f"merge --ff-only {branch}"],
            "squash": ["checkout main", f"merge --squash {branch}", "commit -m Done"],
            "rebase": ["checkout main", f"cherry-pick main..{branch}"],
        }
        return self.git(*ways[way])
