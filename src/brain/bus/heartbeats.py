"""Which workers are alive, and how much is waiting for them."""

from collections.abc import Iterable

from brain.bus import keys
from brain.bus.connection import Redis
from brain.schemas.health import Heartbeat, QueueState
from brain.schemas.tool import Queue

LEASE_MS = 3000
"""A worker that is silent this long counts as dead, and its jobs go to others."""


async def beat(redis: Redis, worker_id: str, report: Heartbeat, held: list[str]) -> None:
    names = [keys.WORKERS, keys.ready(report.kind), *held]
    ready = int(report.activity is None)
    await redis.script("heartbeat", names, worker_id, report.model_dump_json(), ready, LEASE_MS)


async def leave(redis: Redis, worker_id: str) -> None:
    await redis.command("HDEL", keys.WORKERS, worker_id)


async def workers(redis: Redis) -> list[Heartbeat]:
    reports = map(Heartbeat.model_validate_json, await redis.script("workers", [keys.WORKERS]))
    return sorted(reports, key=lambda report: (report.kind, report.host, report.pid))


async def queues(redis: Redis) -> list[QueueState]:
    found = await redis.script("queues", [keys.queue(kind) for kind in Queue])
    return [
        QueueState(name=kind, depth=depth, oldest_s=age_ms / 1000)
        for kind, (depth, age_ms) in zip(Queue, found, strict=True)
    ]


def upgrade(reports: Iterable[Heartbeat]) -> str | None:
    """The database's upgrade, if a worker is running one or waiting for one."""
    found = [report.upgrade for report in reports if report.upgrade]
    # Only the worker that runs it knows the migration's file, so prefer its account.
    return max(found, key=lambda account: ".sql" in account, default=None)


async def absence(redis: Redis, kind: Queue) -> str:
    """Why a call to this kind of worker goes unanswered."""
    alive = [worker for worker in await workers(redis) if worker.kind == kind]
    if not alive:
        return f"No {kind} worker is running. Run `brain status`, or `brain up` to start it."
    if upgrading := upgrade(alive):
        return f"{upgrading} The {kind} worker is waiting for it."
    if any(worker.activity is None for worker in alive):
        return f"The {kind} worker did not answer in time. Run `brain status`."
    return f"The {kind} worker is not ready: {alive[0].problem or f'{alive[0].activity}.'}"
