"""Replaces the credentials in a text with `[REDACTED:kind]`.

`private_keys`, `prefixes`, `syntax`, `commands` and `labels` hold the rules, and `values` tells a
secret from a placeholder or code. docs/redaction.md says why no outside rule set is used.
"""

from brain.core.redaction.replacing import (
    SHORT_MARKERS,
    redact,
    redact_named,
    redact_together,
    with_marker,
)

__all__ = ["SHORT_MARKERS", "redact", "redact_named", "redact_together", "with_marker"]
