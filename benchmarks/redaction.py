"""How much code redaction alters, and what it costs.

    python -m benchmarks.redaction [--show tuning|held-out]

Every Python file of the standard library and the installed packages is cut into passages of 20
lines. Each altered passage counts as a false alarm, even one that holds an example's password. A
hash of its name puts each top-level package or module into the half that rules may be tuned on, or
into the half that is held out. `--show` prints the altered lines of one half.
"""

import argparse
import asyncio
import sysconfig
import time
import zlib
from collections import Counter
from pathlib import Path

from benchmarks.measuring import report
from brain.core.redaction import redact
from brain.gateway.scrubbing import scrub_without_stalling
from brain.schemas.fields import MAX_CONTENT_CHARS
from brain.schemas.memory import REMEMBER

PASSAGE_LINES = 20
HALVES = ("tuning", "held-out")
LONGEST_NOTES = {
    "Chinese": "用户修改密码之后，旧的令牌在十五分钟内失效。",
    "code": Path(argparse.__file__).read_text(encoding="utf-8"),
    "hostile": "token=a[",
}


def sources():
    """Each file, and the half that it belongs to."""
    library, packages = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))
    for root in (library, packages):
        for path in sorted(root.rglob("*.py")):
            top = path.relative_to(root).parts[0]
            if top != "site-packages":
                yield path, HALVES[zlib.crc32(top.encode()) % 2]


def passages(path):
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    for start in range(0, len(lines), PASSAGE_LINES):
        yield "\n".join(lines[start : start + PASSAGE_LINES])


async def lateness(content):
    """The CPU time of scrubbing the longest note, and how late the event loop runs meanwhile."""
    request = REMEMBER.parse(
        {"content": (content * (MAX_CONTENT_CHARS // len(content) + 1))[:MAX_CONTENT_CHARS]}
    )
    late_ms, started = [], time.process_time()
    for _ in range(5):
        scrubbing = asyncio.create_task(scrub_without_stalling(REMEMBER, request))
        while not scrubbing.done():
            due = time.perf_counter() + 0.001
            await asyncio.sleep(0.001)
            late_ms.append(1000 * (time.perf_counter() - due))
    cpu_ms = round(1000 * (time.process_time() - started) / 5)
    return {"cpu_ms": cpu_ms, "loop_late_max_ms": round(max(late_ms))}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--show", choices=HALVES)
    shown = parser.parse_args().show
    seen, altered, chars, started = Counter(), Counter(), 0, time.process_time()
    for path, half in sources():
        for passage in passages(path) if shown in (None, half) else ():
            cleaned, kinds = redact(passage)
            seen[half] += 1
            altered[half] += bool(kinds)
            chars += len(passage)
            if kinds and shown:
                line = next(line for line in passage.split("\n") if line not in cleaned.split("\n"))
                print(f"{path.name} {kinds}: {line.strip()[:150]}")
    for half, count in seen.items():
        share = round(100 * altered[half] / count, 4)
        report(half, passages=count, altered=altered[half], percent=share)
    report("CPU", ms_per_100k_chars=round(1e8 * (time.process_time() - started) / chars, 1))
    for name, content in LONGEST_NOTES.items():
        report(f"longest note, {name}", **asyncio.run(lateness(content)))


if __name__ == "__main__":
    main()
