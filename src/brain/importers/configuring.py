"""Adds imported settings to `config.toml`. What the user has set there stays."""

from collections.abc import Sequence

import tomlkit

from brain.atomic_files import replacing
from brain.importers.found import Setting
from brain.schemas.errors import Misconfigured
from brain.settings.home import Home


def add_settings(home: Home, settings: Sequence[Setting], *, dry_run: bool) -> int:
    """Returns how many were not set before."""
    path = home.config.resolve()
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    added = 0
    for setting in settings:
        if setting.table not in document:
            document[setting.table] = tomlkit.table()
        table = document[setting.table]
        if isinstance(table, dict) and setting.name not in table:
            table[setting.name] = setting.value
            added += 1
    if added and not dry_run:
        home.create()
        try:
            with replacing(path) as file:
                file.write(tomlkit.dumps(document).encode())
        except OSError as error:
            raise Misconfigured(
                f"Cannot write {path}: {error.strerror}. Only the settings are not imported."
            ) from error
    return added
