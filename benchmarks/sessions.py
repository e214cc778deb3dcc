"""How well cures and corrections are found: `python -m benchmarks.sessions [SET...]`."""

import argparse
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from brain.core.corrections import lasting_rule
from brain.core.error_lines import error_lines
from brain.core.private_spans import Echoes
from brain.core.same_error import error_marks, is_same_error
from brain.hooks import hosts
from brain.learning.transcripts.steps import Asked, Edited, Position, Ran
from brain.learning.transcripts.territory import Territory
from brain.learning.transcripts.turns import Turns
from brain.schemas.episodes import Cure
from brain.schemas.fields import Json
from brain.workspace.files import Workspace

SETS = Path(__file__).parent / "sets"
DEFAULT = [f"{name}-{part}" for name in ("cures", "corrections") for part in ("tuning", "held-out")]


def cures_in(steps: list[Json], folder: str) -> list[Cure]:
    turns = Turns("codex", Territory(Workspace(Path(folder)), []), Echoes())
    turns.start(Asked("1", datetime.now(UTC), "Go on.", "user", "s", "", folder, Position()))
    for step in steps:
        if "edit" in step:
            turns.take(Edited(step["edit"], folder))
        else:
            turns.take(Ran(step["run"], "error" in step, step.get("error", ""), folder))
    episode = turns.episode()
    return episode.cures if episode else []


def gives_cure(case: Json, host: str, folder: str) -> bool:
    """Whether that host's hook would speak when `later` is the output of the first command."""
    payload = {"tool_name": "Bash", "tool_input": {"command": case["steps"][0]["run"]}}
    if host == "codex":
        payload |= {"hook_event_name": "PostToolUse", "tool_response": case["later"]}
    else:
        error = f"Exit code 1\n{case['later']}"
        payload |= {"hook_event_name": "PostToolUseFailure", "error": error}
    event = hosts.read(host, payload)
    error = "\n".join(error_lines(event.text)) if event else ""
    return any(
        set(error_marks(error)) & set(error_marks(cure.error)) and is_same_error(cure.error, error)
        for cure in cures_in(case["steps"], folder)
    )


def report(name: str, cases: list[Json], found: list[bool], *, misses: bool) -> None:
    pairs = [(case["label"], one) for case, one in zip(cases, found, strict=True)]
    right, wanted = pairs.count((True, True)), sum(label for label, _ in pairs)
    print(
        f"{name}: found {right} of {wanted}, and wrongly {pairs.count((False, True))} of "
        f"{len(cases) - wanted}; precision {right / max(sum(found), 1):.2f}, "
        f"recall {right / max(wanted, 1):.2f}"
    )
    for case, one in zip(cases, found, strict=True):
        if misses and one != case["label"]:
            print(f"  {'wrong' if one else 'missed'}: {case.get('text') or case['later']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help="A name in sets/, or a file")
    parser.add_argument("--misses", action="store_true", help="Show each case that goes wrong")
    options = parser.parse_args()
    for name in options.sets or DEFAULT:
        path = Path(name) if Path(name).is_file() else SETS / f"{name}.jsonl"
        if not path.is_file():
            parser.error(f"no such set: {name}")
        cases = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        if "text" in cases[0]:
            rules = [lasting_rule(one["text"], objects=one.get("refusal", False)) for one in cases]
            report(path.stem, cases, [*map(bool, rules)], misses=options.misses)
            continue
        with tempfile.TemporaryDirectory() as folder:
            for host in ("claude-code", "codex"):
                found = [gives_cure(case, host, folder) for case in cases]
                report(f"{path.stem}, {host}", cases, found, misses=options.misses)


if __name__ == "__main__":
    main()
