"""How well stored evidence is read: `python -m benchmarks.evidence [--misses] [SET...]`.

Each case runs in a project of its own on a real stack, so any version of brain can be measured.
"""

import argparse
import asyncio
import json
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import read_set
from brain.bus.client import Bus
from brain.schemas.catalogue import TOOLS
from brain.schemas.tool import Caller
from tests.harness import running_brain

SETS = Path(__file__).parent / "sets"


class Project:
    def __init__(self, bus, name):
        self._bus, self._caller = bus, Caller(project=name, agent="bench", session=name)

    async def call(self, name, /, **arguments):
        tool = TOOLS[name]
        return (await self._bus.ask(tool, tool.parse(arguments), self._caller)).to_json()

    async def until_embedded(self):
        while (await self.call("memory_stats"))["pendingEmbeddings"]:
            await asyncio.sleep(0.02)


async def with_a_memory(project, case):
    """What one memory does to the scores of a task."""

    async def scores():
        plan = await project.call("plan", task=case["task"])
        return plan, (await project.call("confidence_check", task=case["task"]))["confidence"]

    plan_before, check_before = await scores()
    memory = case["memory"]
    saved = await project.call("save_decision" if "topic" in memory else "remember", **memory)
    await project.until_embedded()
    plan, check = await scores()
    raised = plan["confidence"] > plan_before["confidence"] or check > check_before
    named = any(saved.get("memoryId", saved.get("id")) in text for text in plan["warnings"])
    return {
        "ban": {"ban: confidence not raised": not raised, "ban: named in warnings": named},
        "obeyed": {"obeyed ban: no alarm": not named},
        "precedent": {"precedent: counted": raised},
        "alike": {"only alike: confidence not raised": not raised},
    }[case["kind"]]


async def with_a_capsule(project, case):
    """Whether a second outcome moves the capsule that the first one made."""
    made = (await project.call("record_outcome", success=True, **case["first"]))["capsuleId"]
    await project.until_embedded()
    cited = {"capsuleId": made} if case.get("cites") else {}
    reply = await project.call("record_outcome", **{"success": True} | case["then"] | cited)
    moved = reply.get("capsuleId") == made
    if case["kind"] == "own":
        return {"own task and steps: counted": moved}
    return {"other task or steps: not counted": not moved}


async def measure(settings, path, *, misses):
    bus, results = Bus(settings), defaultdict(list)
    for number, case in enumerate(read_set(path)):
        run = with_a_memory if "memory" in case else with_a_capsule
        for name, right in (await run(Project(bus, f"{path.stem}-{number}"), case)).items():
            results[name].append(right)
            if misses and not right:
                print(f"missed ({name}) {json.dumps(case, ensure_ascii=False)}")
    await bus.close()
    print(f"{path.stem}, {settings.model}")
    for name, rights in results.items():
        print(f"  {name:<34} {sum(rights)} of {len(rights)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help="A name in sets/, or a file")
    parser.add_argument("--misses", action="store_true", help="Print each case that went wrong")
    given = parser.parse_args()
    names = given.sets or ["evidence-tuning", "evidence-held-out"]
    paths = [Path(name) if Path(name).is_file() else SETS / f"{name}.jsonl" for name in names]
    if missing := [str(path) for path in paths if not path.is_file()]:
        parser.error(f"no such set: {', '.join(missing)}")
    with running_brain() as brain:
        for path in paths:
            asyncio.run(measure(brain.settings, path, misses=given.misses))


if __name__ == "__main__":
    main()
