"""The structure of a Markdown file: its front matter, and its sections."""

from brain.core.sections import Section, sections
from brain.importers.front_matter import front_matter

__all__ = ["Section", "front_matter", "sections"]
