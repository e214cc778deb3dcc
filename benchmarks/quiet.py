"""Whether brain keeps quiet when it does not know, measured at the prompt hook and an MCP client.

`pushed` is the share of prompts to which the hook adds a memory, and `unflagged` the share of
searches with a hit that is not `weak`. For a question with an answer, only a right memory counts.
"""

import argparse
import json
import secrets
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import ENGINEERING, read_set, report
from benchmarks.quality import store
from tests.harness import running_brain

_LEFT_OUT_EVERY = 4


def with_unanswerable(collection):
    """A set that has no such prompts gets some: every fourth question loses its answers."""
    if "unanswerable" in collection:
        return collection
    questions = collection["questions"]
    gone = {name for question in questions[::_LEFT_OUT_EVERY] for name in question["relevant"]}
    return collection | {
        "memories": [memory for memory in collection["memories"] if memory["id"] not in gone],
        "questions": [q for q in questions if not gone.issuperset(q["relevant"])],
        "unanswerable": [
            {"text": q["text"], "kind": "absent"}
            for q in questions
            if gone.issuperset(q["relevant"])
        ],
    }


def ask(brain, agent, project, asked, ids):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": secrets.token_hex(8)}
    event |= {"cwd": str(brain.folder), "prompt": asked["text"]}
    said = brain.run("hook", "claude-code", stdin=json.dumps(event), BRAIN_PROJECT=project).stdout
    hits = agent.call("search", query=asked["text"], limit=5)["results"]
    counted = set(ids)
    if "relevant" in asked:
        counted = {key for key, names in ids.items() if names.intersection(asked["relevant"])}
    return {
        "pushed": any(key in said for key in counted),
        "unflagged": any(hit["id"] in counted and not hit.get("weak") for hit in hits),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[ENGINEERING])
    parser.add_argument("--model", help="another embedding model than the default")
    options = parser.parse_args()
    rows = defaultdict(list)
    with running_brain(**({"BRAIN_MODEL": options.model} if options.model else {})) as brain:
        for collection in (with_unanswerable(c) for path in options.sets for c in read_set(path)):
            agent = brain.agent(collection["name"])
            ids = store(agent, collection)
            for asked in collection["questions"] + collection["unanswerable"]:
                kind = "answerable" if "relevant" in asked else asked["kind"].removesuffix("-long")
                rows[kind].append(ask(brain, agent, collection["name"], asked, ids))
            brain.dismiss_agents()
    for kind, found in rows.items():
        shares = {key: round(statistics.fmean(row[key] for row in found), 3) for key in found[0]}
        report(kind, prompts=len(found), **shares)


if __name__ == "__main__":
    main()
