"""The one way in. Every source builds a `Draft`, and `decide` says what storing it changes."""

from brain.core.saving.drafts import Draft, Mode
from brain.core.saving.rules import decide
from brain.core.saving.stored import Stored
from brain.core.saving.verdicts import Add, Refuse, Repeat, Verdict

__all__ = ["Add", "Draft", "Mode", "Refuse", "Repeat", "Stored", "Verdict", "decide"]
