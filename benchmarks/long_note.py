"""How long other projects wait while one agent stores the longest note that is allowed."""

import random
import sys
import threading
import time
from itertools import count, cycle
from pathlib import Path

from benchmarks.measuring import ENGINEERING, report, spread, texts, timed_ms
from brain.schemas.fields import MAX_CONTENT_CHARS
from tests.harness import ToolError, running_brain

_ROUNDS = 4
_PAUSE_S = 0.02


def longest_notes(chance):
    """Chinese has the most terms for its length, and random characters the most distinct ones."""
    notes = texts([ENGINEERING], "memories")
    code = "".join(p.read_text() for p in sorted(Path(random.__file__).parent.glob("[a-d]*.py")))
    common = [chr(0x4E00 + at) for at in range(3000)] + ["。"] * 100
    makers = {
        "Chinese": lambda: "".join(chance.choices(common, k=MAX_CONTENT_CHARS)),
        "prose": lambda: " ".join(chance.choices(notes, k=MAX_CONTENT_CHARS // 20)),
        "code": lambda: code[chance.randrange(len(code) // 2) :],
    }
    return {
        kind: [make()[:MAX_CONTENT_CHARS] for _ in range(_ROUNDS)] for kind, make in makers.items()
    }


def main():
    """With --gateway, both agents go through one `brain serve`."""
    questions, numbers = cycle(texts([ENGINEERING], "questions")), count()
    with running_brain() as brain:
        shared = {"BRAIN_URL": brain.serve()} if "--gateway" in sys.argv else {}
        writer, other = brain.agent("long", **shared), brain.agent("other", **shared)
        for text in texts([ENGINEERING], "memories")[:200]:
            other.remember(text)
        other.until_embedded()
        calls = {
            "remember": lambda: other.remember(f"Build {next(numbers)} passed."),
            "search": lambda: other.found(f"{next(questions)} {next(numbers)}"),
        }

        def others_during(work):
            times, thread = {name: [] for name in calls}, threading.Thread(target=work)
            thread.start()
            while thread.is_alive():
                for name, call in calls.items():
                    times[name].append(timed_ms(call))
                    time.sleep(_PAUSE_S)
            return times

        def store(notes, took, ids):
            for note in notes:
                started = time.perf_counter()
                try:
                    ids.append(writer.remember(note))
                    took.append(round(time.perf_counter() - started, 1))
                except ToolError as error:
                    took.append(str(error))

        def show(what, times):
            for name, ms in times.items():
                report(f"{what}: another project's {name}", calls=len(ms), **spread(ms))

        show("idle", others_during(lambda: time.sleep(5)))
        for kind, notes in longest_notes(random.Random(1)).items():
            took, ids = [], []
            show(kind, others_during(lambda: store(notes, took, ids)))  # noqa: B023
            erased = [round(timed_ms(writer.call, "forget", id=one) / 1000, 1) for one in ids]
            report(kind, stored_in_s=took, forgotten_in_s=erased)


if __name__ == "__main__":
    main()
