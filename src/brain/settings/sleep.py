"""How an unused stack and its callers agree on whether it is asleep. Hooks use it too.

A caller notes its use, and then asks whether the stack is asleep. The supervisor says that it is
asleep, and then looks for a use. So one of them always sees the other, and no call is cut off.
"""

import json
import os
from contextlib import suppress

from brain import __version__
from brain.settings.home import Home
from brain.settings.lineage import Lineage


class Sleep:
    def __init__(self, home: Home) -> None:
        self._home, self._used, self._note = home, home.lock, home.path / "asleep.json"
        self.redis_keys = home.path / "asleep-redis.json"
        """What the embedded Redis held, until the stack wakes."""

    def note_use(self) -> None:
        with suppress(OSError):  # No stack has run here.
            os.utime(self._used)

    def last_use(self) -> int | None:
        """Only to be compared with an earlier answer, since the clock may be set."""
        with suppress(OSError):
            return self._used.stat().st_mtime_ns
        return None

    def is_asleep(self) -> bool:
        return os.path.exists(self._note)  # noqa: PTH110 (pathlib raises in a closed folder)

    def lineage(self) -> Lineage | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            note = json.loads(self._note.read_bytes())
            return Lineage(note["version"], dict(note["variables"]))
        return None

    def begin(self) -> None:
        """For the supervisor, whose variables the next one is to have."""
        from brain.atomic_files import replacing

        lineage = Lineage.of(self._home, os.environ, __version__)
        with replacing(self._note, 0o600) as file:
            file.write(json.dumps(lineage._asdict()).encode())

    def end(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            self._note.unlink()
