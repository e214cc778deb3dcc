"""A repository with work trees, and short words for what agents do in them."""

from tests.repositories import git

FILE = "src/app.py"
LINES = [f"line {number}\n" for number in range(30)]


class Checkout:
    def __init__(self, root):
        self.root = root

    @classmethod
    def new(cls, root, *options):
        root.mkdir(parents=True)
        made = cls(root).git("init", "-b", "main", *options)
        return made.write(FILE, "".join(LINES)).write(".gitignore", "*.log\n").commit()

    def worktree(self, branch):
        folder = self.root.with_name(branch.replace("/", "-"))
        self.git("worktree", "add", "-b", branch, folder)
        return Checkout(folder)

    def clone(self, name):
        self.git("clone", ".", self.root.with_name(name))
        return Checkout(self.root.with_name(name))

    def git(self, *words, check=True):
        git(self.root, *words, check=check)
        return self

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())
        return self

    def change(self, line, text=None):
        lines = (self.root / FILE).read_text().splitlines(keepends=True)
        lines[line] = f"{text or f'{self.root.name} rewrote {line}'}\n"
        return self.write(FILE, "".join(lines))

    def remove(self, path=FILE):
        (self.root / path).unlink()
        return self

    def commit(self):
        return self.git("add", "-A").git("commit", "-m", f"Work in {self.root.name}")

    def squash(self, branch):
        return self.git("merge", "--squash", branch).commit()
