"""How well conflicts and duplicates are found: `python -m benchmarks.pairs [SET...]`."""

import argparse
import itertools
import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from brain.core.memory import Memory, decision_text
from brain.core.review.pairs import comparable, may_contradict, sign_of
from brain.models.loading import load
from brain.models.manifest import Recipe
from brain.settings import model

SETS = Path(__file__).parent / "sets"
LABELS = ("conflict", "duplicate", "neither")


def memory(content: str, topic: str | None = None) -> Memory:
    text = decision_text(topic, content) if topic else content
    said = {"project": "pairs", "author": "model", "session": "pairs"}
    return Memory(
        type="conclusion", content=text, topic=topic, created_at=datetime.now(UTC), **said
    )


def lines(name: str) -> list[dict]:
    path = Path(name) if Path(name).is_file() else SETS / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


class Judge:
    def __init__(self) -> None:
        settings = model.load()
        self._model, self._vectors = (
            load(Recipe.of(settings.model, "embed", settings), settings),
            {},
        )

    def similarity(self, a: str, b: str) -> float:
        for text in {a, b} - self._vectors.keys():
            self._vectors[text] = self._model.runtime.run([text])[0]
        floor = self._model.manifest.floor
        return (float(self._vectors[a] @ self._vectors[b]) - floor) / (1 - floor)

    def label(self, newer: Memory, older: Memory) -> str:
        sign = sign_of(newer, older, self.similarity(newer.content, older.content))
        return {None: "neither", "same": "duplicate"}.get(sign, "conflict")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help="A name in sets/, or a file")
    parser.add_argument("--errors", action="store_true", help="Print each wrong answer")
    options, judge = parser.parse_args(), Judge()
    for name in options.sets or ["pairs-tuning", "pairs-held-out"]:
        counts, related = Counter(), Counter()
        for case in lines(name):
            newer, older = memory(**case["newer"]), memory(**case["older"])
            counts[case["label"], found := judge.label(newer, older)] += 1
            close = judge.similarity(newer.content, older.content)
            if newer.topic and older.topic:
                given = may_contradict(newer, older, close)
                related[case["label"] == "conflict", given] += 1
                if options.errors and given != (case["label"] == "conflict"):
                    print(f"  related is {given}, {close:.2f}: {older.content} | {newer.content}")
            if options.errors and found != case["label"]:
                print(
                    f"  {case['label']} as {found}, {close:.2f}: {older.content} | {newer.content}"
                )
        print(name)
        for label in LABELS:
            print(f"  {label:<10}", ", ".join(f"{counts[label, got]} {got}" for got in LABELS))
        right, wrong, missed = related[True, True], related[False, True], related[True, False]
        print(
            f"  related    {right} of {right + missed} conflicting decisions, "
            f"{wrong} of {wrong + related[False, False]} others"
        )
    notes = [memory(note["text"]) for note in lines("engineering")[0]["memories"]]
    every = list(itertools.combinations(filter(comparable, notes), 2))
    listed = [(got, a, b) for a, b in every if (got := judge.label(b, a)) != "neither"]
    print(f"engineering: {len(listed)} of {len(every)} pairs of notes are listed")
    for got, older, newer in listed if options.errors else ():
        print(f"  {got}: {older.content} | {newer.content}")


if __name__ == "__main__":
    main()
