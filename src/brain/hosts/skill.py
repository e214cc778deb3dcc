"""The `brain` skill in a host's skills folder."""

import hashlib
import os
from collections.abc import Iterable
from functools import partial
from importlib import resources
from pathlib import Path

from brain.hosts.changes import Plan, read, replace
from brain.schemas.errors import Misconfigured

LANGUAGES = ("en", "zh")
_MARK = b"installed-by: brainpool"
_RELEASED = ("0254462efc837fa0", "573c13f66882eda4", "88eb85d6fd161c96", "a2b2a48fc2f22c2d")
"""How the SHA-256 of each earlier release's skill starts. Those hold no edits to keep."""


def install(plan: Plan, skills: Path, language: str) -> None:
    folder, wanted = skills / "brain", _shipped(language)
    file, aside = folder / "SKILL.md", _outside(skills, "brain-skill.before-brain")
    if _is_foreign(folder):
        if os.path.lexists(aside):
            raise Misconfigured(
                f"{folder} is another skill, and {aside}, where it would be kept, is taken. "
                "Move one of them. Nothing was changed."
            )
        plan.add(
            f"move another skill from {folder} to {aside}", aside, partial(folder.rename, aside)
        )
        create = partial(replace, file, wanted, 0o644)
        plan.add(f"create {file}: the skill ({language})", folder, create)
    elif (found := plan.read(file)) != wanted:
        _keep_edits(plan, skills, found)
        plan.write(file, wanted, f"the skill ({language})", None if found else 0o644)


def uninstall(plan: Plan, skills: Path) -> None:
    folder, aside = skills / "brain", _outside(skills, "brain-skill.before-brain")
    if _is_foreign(folder):
        return
    if found := plan.read(folder / "SKILL.md"):
        _keep_edits(plan, skills, found)
        plan.delete(folder / "SKILL.md")
    if folder.is_symlink() or any(file.name != "SKILL.md" for file in folder.glob("*")):
        if os.path.lexists(aside):
            plan.notes.append(
                f"{folder} holds files of yours, so the earlier skill stays at {aside}."
            )
        return
    if folder.exists():
        plan.add(f"delete {folder}", folder, folder.rmdir)
    if os.path.lexists(aside):
        plan.add(f"move {aside} back to {folder}", folder, partial(aside.rename, folder))


def is_installed(skills: Path) -> bool:
    return _MARK in (read(skills / "brain/SKILL.md") or b"")


def is_current(skills: Path) -> bool:
    return read(skills / "brain/SKILL.md") in [*map(_shipped, LANGUAGES)]


def rivals(own: Path, others: Iterable[Path]) -> list[Path]:
    """Skills of the same name that the host also loads, such as brain 1.2's `brain-v1.2.0`."""
    folders = [path for skills in (own, *others) for path in sorted(skills.glob("brain-v*"))]
    folders += [skills / "brain" for skills in others if skills.resolve() != own.resolve()]
    return [folder for folder in folders if folder.is_dir() and _is_foreign(folder)]


def _shipped(language: str) -> bytes:
    return (resources.files("brain.hosts") / "skills" / language / "brain/SKILL.md").read_bytes()


def _is_foreign(folder: Path) -> bool:
    if not folder.is_dir():
        return os.path.lexists(folder)
    found = read(folder / "SKILL.md")
    return found is not None and _MARK not in found


def _keep_edits(plan: Plan, skills: Path, found: bytes | None) -> None:
    is_released = hashlib.sha256(found or b"").hexdigest().startswith(_RELEASED)
    if found and not is_released and found not in map(_shipped, LANGUAGES):
        plan.back_up(skills / "brain/SKILL.md", found, backup(skills))


def backup(skills: Path) -> Path:
    """Where the user's edits of the skill are kept."""
    return _outside(skills, "brain-skill.brain-backup")


def _outside(skills: Path, name: str) -> Path:
    """A backup inside the skills folder would be loaded as a skill."""
    return skills.resolve().with_name(name)
