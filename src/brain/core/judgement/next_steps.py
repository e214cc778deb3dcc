"""Says in a few sentences what an agent should do with its plan."""

from brain.core.judgement.data import Language, say
from brain.schemas.judgement import Plan


def next_steps(plan: Plan, language: Language) -> list[str]:
    """They name parts of the plan, and quote no stored text."""
    due = {
        "step_warnings": plan.warnings,
        "step_reverted": plan.reverted,
        "step_conflicts": plan.conflicts,
        "step_read": plan.decisions or plan.lessons or plan.findings or plan.notes,
        "step_capsule": plan.capsules,
        f"step_{plan.action}": True,
    }
    return [say(step, language) for step, reason in due.items() if reason]
