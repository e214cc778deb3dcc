"""Finds a path on disk, whichever Unicode form its accents were typed in."""

import os
import unicodedata


def on_disk(path: str) -> str:
    """An absolute path, with each part that exists spelled as the file system has it."""
    if path.isascii() or os.path.lexists(path):
        return path
    folder = ""
    for part in path.split("/")[1:]:
        folder += f"/{_entry(folder, part)}"
    return folder


def _entry(folder: str, part: str) -> str:
    if part.isascii() or os.path.lexists(f"{folder}/{part}"):
        return part
    try:
        entries = os.listdir(f"{folder}/")  # noqa: PTH208
    except OSError:
        return part
    wanted = unicodedata.normalize("NFC", part)
    return next((name for name in entries if unicodedata.normalize("NFC", name) == wanted), part)
