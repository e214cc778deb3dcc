"""An outcome as a memory holds it: the task on one line, the summary, then numbered steps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_SUCCEEDED, _FAILED = "Succeeded.", "Failed."
_STEP = re.compile(r"(\d{1,3})\. (.*)")


@dataclass(frozen=True)
class Outcome:
    task: str
    success: bool = True
    summary: str = ""
    steps: Sequence[str] = ()

    @property
    def numbered_steps(self) -> str:
        return "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1))

    @property
    def text(self) -> str:
        summary = self.summary.strip()
        if not self.success:
            summary = summary or _FAILED
        elif not self.steps:
            summary = f"{_SUCCEEDED} {summary}".strip()
        return "\n".join(filter(None, [headline(self.task), summary, self.numbered_steps]))


def headline(task: str) -> str:
    """The first line of an outcome's memory."""
    return " ".join(task.split())


def says_it_succeeded(content: str) -> bool:
    return content.partition("\n")[2].startswith(_SUCCEEDED)


def read_capsule(content: str) -> Outcome:
    """The steps are the last numbered list, as a summary may have one of its own.

    A capsule from v1 has notes after its steps. One that a person rewrote may have no numbers.
    """
    task, *lines = content.strip().splitlines()
    steps: list[str] = []
    between: list[str] = []
    for line in lines:
        step = _STEP.fullmatch(line.strip())
        if step and int(step[1]) == 1:
            steps, between = [step[2]], []
        elif step and int(step[1]) == len(steps) + 1:
            steps, between = [*steps[:-1], "\n".join([steps[-1], *between]), step[2]], []
        else:
            between.append(line)
    return Outcome(task, steps=steps or [line for line in lines if line.strip()])
