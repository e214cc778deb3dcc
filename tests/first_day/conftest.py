import json
import secrets
import shutil

import pytest

from tests.hosts.user import User


class Newcomer(User):
    """With no host on the PATH, and caches of their own."""

    def __init__(self, home):
        super().__init__(home)
        self.bin = home / "bin"
        self.bin.mkdir()
        for program in ("git", "sh"):
            (self.bin / program).symlink_to(shutil.which(program))
        self.env |= {"PATH": str(self.bin), "BRAIN_CACHE": str(home / "cache")}
        self.env |= {"HF_HOME": str(home / "hf")}

    def join(self, brain):
        """Uses a running stack, with the settings that it was started with."""
        self.env |= {name: value for name, value in brain.env.items() if name.startswith("BRAIN_")}
        return self

    def shop(self):
        self.repository()
        for name, message in [
            ("retry.py", f"Start the shop {secrets.token_hex(4)}"),
            ("pay.py", "Retry failed payments with a backoff"),
        ]:
            self.write(f"repo/src/{name}", "pass\n")
            self.run("git", "add", ".")
            self.run("git", "commit", "-qm", message)

    def records(self, kind):
        lines = [line for line in self.brain("export").splitlines() if line.startswith("{")]
        records = [record for record in map(json.loads, lines) if record.get("record") == kind]
        return [record for record in records if record.get("scope") != "global"]


@pytest.fixture
def user(tmp_path):
    return Newcomer(tmp_path.resolve())
