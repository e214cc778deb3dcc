"""How a lease is put to an agent that does not hold it."""

from datetime import UTC, datetime

from brain.core.quoting import name, quote
from brain.schemas.leases import Lease


def describe(lease: Lease) -> str:
    until = datetime.fromtimestamp(lease.expires_at // 1000, UTC).isoformat()
    reason = f", for {quote(lease.reason, 200)}" if lease.reason else ""
    holder = name(lease.locked_by) + _on_branch(lease.branch)
    return f"{name(lease.file)} is leased by {holder} until {until}{reason}"


def describe_waiter(agent: str | None, branch: str | None) -> str:
    return f"{name(agent or '')}{_on_branch(branch)} is ahead of you in line"


def _on_branch(branch: str | None) -> str:
    """To follow an agent's name. Outside git there is no branch."""
    return f" on branch {name(branch)}" if branch else ""
