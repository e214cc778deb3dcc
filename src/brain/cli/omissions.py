"""The account of what an import did not take. It stays small however much that is."""

import re
from dataclasses import asdict, dataclass, field

from brain.importers.found import Skipped
from brain.schemas.fields import Json

_MAX_REASONS = 30
_MAX_PLACES = 10
_PARTICULARS = re.compile(r"\d+|'[^']*'")
"""Reasons that differ only in a number or a quoted value are counted as one."""


@dataclass
class _Group:
    reason: str
    faulty: bool
    count: int = 0
    places: list[str] = field(default_factory=list)


class Omissions:
    def __init__(self) -> None:
        self._groups: dict[tuple[bool, str], _Group] = {}
        self.faulty = 0

    def add(self, skipped: Skipped) -> None:
        self.faulty += skipped.faulty
        reason, key = skipped.reason, (skipped.faulty, _PARTICULARS.sub("", skipped.reason))
        if key not in self._groups and len(self._groups) >= _MAX_REASONS:
            reason, key = "Other reasons.", (skipped.faulty, "")
        group = self._groups.setdefault(key, _Group(reason, skipped.faulty))
        group.count += 1
        if len(group.places) < _MAX_PLACES:
            group.places.append(skipped.place)

    def to_json(self) -> list[Json]:
        """The faults last, where they are seen."""
        return [asdict(group) for group in sorted(self._groups.values(), key=lambda g: g.faulty)]


def summary(groups: list[Json]) -> list[str]:
    lines = []
    for group in groups:
        verb = "Skipped" if group["faulty"] else "Left out"
        lines.append(f"{verb} ({group['count']:,}): {group['reason']}")
        lines += [f"  {place}" for place in group["places"]]
        if more := group["count"] - len(group["places"]):
            lines.append(f"  and {more:,} more")
    return lines
