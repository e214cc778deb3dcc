"""A record, in brain's home, of the places that uninstalling could not find by itself.

Those are repositories, and hosts whose files a variable had moved. It only says where to look, so
an entry stays when brain is taken out of its place.
"""

import json
from contextlib import suppress
from pathlib import Path

from brain.hosts.catalogue import HOSTS, MOVING, Environ
from brain.hosts.changes import Plan, replace
from brain.schemas.errors import Misconfigured
from brain.settings.home import Home


class Installs:
    def __init__(self, home: Home) -> None:
        self._path = home.path / "installs.json"
        self.hosts: list[tuple[str, dict[str, str]]] = []
        """Each with the variables that moved it."""
        self.repositories: list[Path] = []
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(self._path.read_bytes())
            self.hosts = [(name, dict(moved)) for name, moved in stored["hosts"] if name in HOSTS]
            self.repositories = [*map(Path, stored["repositories"])]
        self._stored = self._content()

    def add_host(self, name: str, environ: Environ) -> None:
        moved = {
            variable: str(Path(value.strip()).expanduser().absolute())
            for variable in MOVING
            if HOSTS[name]({variable: (value := environ.get(variable, ""))}) != HOSTS[name]({})
        }
        if moved and (name, moved) not in self.hosts:
            self.hosts.append((name, moved))

    def add_repository(self, root: Path) -> None:
        if root not in self.repositories:
            self.repositories.append(root)

    def save(self, plan: Plan) -> None:
        if self._content() != self._stored:
            with suppress(Misconfigured):  # A home that cannot be written to stops no install.
                plan.add(f"record this in {self._path}, for uninstalling", self._path, self._write)

    def _write(self) -> None:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        replace(self._path, self._content(), None)

    def _content(self) -> bytes:
        stored = {"hosts": self.hosts, "repositories": [*map(str, self.repositories)]}
        return f"{json.dumps(stored, indent=2)}\n".encode()
