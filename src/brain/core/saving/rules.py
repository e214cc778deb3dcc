"""Decides whether a draft is new, a repeat or a correction, and which decision is in force."""

from dataclasses import replace

from brain.core import branching
from brain.core.memory import Memory
from brain.core.notes import key_of
from brain.core.saving.drafts import INHERITED, Draft, Mode
from brain.core.saving.stored import Stored, decision_id
from brain.core.saving.verdicts import Add, Refuse, Repeat, Verdict
from brain.core.showing import unknown_id


def decide(draft: Draft, stored: Stored) -> Verdict:
    if draft.mode is Mode.RESTORE:
        return _restore(draft, stored)
    if draft.supersedes:
        return _correct(draft, draft.supersedes, stored)
    twins = _mergeable(draft.memory, stored)
    if draft.memory.review_state:  # What is known, or has been turned down, is not suggested again.
        return Repeat(twins[0]) if twins else Add(draft.memory)
    if draft.mode is Mode.IMPORT and (known := [t for t in twins if _was_imported(draft, t)]):
        has_history = not all(twin.live for twin in twins)
        return Repeat(known[0] if has_history else _completed(known[0], draft.memory))
    twin = next((twin for twin in twins if twin.live), None)
    merge = _completed if draft.mode is Mode.IMPORT else Memory.repeated_by
    return _put_in_force(draft.memory, stored, twin and merge(twin, draft.memory))


def _completed(twin: Memory, line: Memory) -> Memory:
    """`twin` with what an imported line adds to it. Nothing that it has is changed."""
    has_own_area = twin.area not in ("session", "knowledge")
    merged = twin.repeated_by(replace(line, area="knowledge") if has_own_area else line)
    return replace(
        merged,
        priority=twin.priority,
        file_hashes=line.file_hashes | twin.file_hashes,
        anchors=[*twin.anchors, *(a for a in line.anchors if a["path"] not in twin.file_hashes)],
        origin=twin.origin,
    )


def _mergeable(memory: Memory, stored: Stored) -> list[Memory]:
    """Its twins, the closest first. A memory has one topic, so decisions on two never merge."""
    topic = memory.topic_key
    twins = [t for t in stored.twins(memory) if not (topic and t.topic) or t.topic_key == topic]
    return sorted(twins, key=lambda t: (t.topic_key != topic, t.content != memory.content))


def _was_imported(draft: Draft, twin: Memory) -> bool:
    """Whether `twin` accounts for a line of a file, though it may have been superseded since."""
    line = draft.memory
    if line.topic is None:
        return True
    if "created_at" in draft.stated:
        decided_again = bool(twin.superseded_at and twin.superseded_at < line.created_at)
    else:  # Undated lines have the time of their batch, so this twin is an earlier line of it.
        decided_again = not twin.live and twin.created_at == line.created_at
    return twin.topic is not None and not decided_again


def _correct(draft: Draft, old_id: str, stored: Stored) -> Verdict:
    old = stored.corrected_by(draft)
    memory = draft.correcting(old) if old else draft.memory
    # White space counts here: it may be all that is being corrected.
    twins = [t for t in _mergeable(memory, stored) if t.content == memory.content]
    if old is None or not old.live:
        return _correct_too_late(draft, old_id, old, twins)
    if old in twins and _describes_alike(memory, old):
        # It is confirmed.
        confirmed = replace(old, file_hashes=memory.file_hashes, anchors=memory.anchors)
        return Repeat(confirmed if memory.origin else replace(confirmed, origin=None))
    twin = next((t for t in twins if t.live and t.id != old.id), None)
    return _put_in_force(memory, stored, twin and _corrected_into(twin, memory, draft), old)


def _corrected_into(twin: Memory, memory: Memory, draft: Draft) -> Memory:
    """`twin` once a correction has turned out to say the same. What that restates holds."""
    merged = replace(twin.repeated_by(memory), file=twin.file or memory.file)
    if "area" in draft.stated and memory.area != "session" and not twin.standing:
        merged = replace(merged, area=memory.area)
    highest = max(merged.priority, memory.priority)
    return replace(merged, priority=memory.priority if "priority" in draft.stated else highest)


def _correct_too_late(
    draft: Draft, old_id: str, old: Memory | None, twins: list[Memory]
) -> Verdict:
    """Making the same correction twice is no fault."""
    successor = next((t for t in twins if old and t.id == old.superseded_by), None)
    if old and successor and _has_all_it_states(successor, draft):
        return Repeat(successor, (old,))
    if draft.mode is Mode.IMPORT and twins:
        return Repeat(twins[0])
    if old is None:
        return Refuse(f"{unknown_id(old_id)} Nothing was stored.")
    return Refuse(
        f"{old.id} has already been superseded by {old.superseded_by or 'another'}. "
        "Nothing was stored. Read its history with brain_get, then supersede the latest."
    )


def _has_all_it_states(memory: Memory, draft: Draft) -> bool:
    given, single = draft.memory, {"area", "priority"}.intersection(draft.stated)
    has_labels = {*given.tags} <= {*memory.tags} and {*given.files} <= {*memory.files}
    return has_labels and all(getattr(given, name) == getattr(memory, name) for name in single)


def _describes_alike(a: Memory, b: Memory) -> bool:
    return all(getattr(a, name) == getattr(b, name) for name in INHERITED.values())


def _put_in_force(
    memory: Memory,
    stored: Stored,
    merged: Memory | None,
    old: Memory | None = None,
    *,
    restoring: bool = False,
) -> Verdict:
    """Let `memory` take the place of `old`, and of the decisions on its topic.

    `merged` is a stored twin that stands in for it, as that is after the merge.
    """
    kept, known = merged or memory, [one.id for one in (merged, old) if one]
    rivals = [one for one in stored.on_topic(memory) if one.id not in known]
    if restoring:  # What it means for other branches was settled when it was made.
        rivals = [one for one in rivals if one.saved_on == kept.saved_on]
    ended = [one for one in rivals if _ends(one, memory, kept)]
    # The one made last wins, whenever it arrives.
    if later := next((one for one in ended if one.created_at > memory.created_at), None):
        kept, merged, rivals, ended = memory.superseded(later.id, later.created_at), None, [], []
    replaced = [one for one in rivals if one not in ended and not one.branch_origin]
    if old:
        waits = kept.live and kept.branch_origin and not branching.on_one_branch(kept, old)
        (replaced if waits and not old.abandoned else ended).insert(0, old)
    inherited = (one for earlier in ended for one in earlier.replaces)
    kept = branching.replacing(kept, [*(one.id for one in replaced), *inherited])
    gone = tuple(one.superseded(kept.id, memory.created_at) for one in ended)
    return (Repeat if merged else Add)(kept, gone, tuple(replaced))


def _ends(rival: Memory, said: Memory, kept: Memory) -> bool:
    """Whether a decision competes with a new one now, rather than when a branch is merged."""
    if branching.on_one_branch(rival, said) or branching.on_one_branch(rival, kept):
        return True
    if rival.branch_origin:
        return not said.branch_origin and rival.created_at <= said.created_at
    return not kept.branch_origin


def _restore(draft: Draft, stored: Stored) -> Verdict:
    given = draft.memory
    successor = given.superseded_by and stored.id_here(given.superseded_by)
    memory = replace(given, id=stored.id_here(given.id), superseded_by=successor)
    memory = replace(memory, stands_with=[*map(stored.id_here, given.stands_with)])
    if given.origin and given.replaces:
        here = [*map(stored.id_here, given.replaces)]
        memory = replace(memory, origin=given.origin | {"replaces": here})
    found, fragment = stored.by_id(memory.id), None
    if found and memory.topic and not found.topic and found.hash != memory.hash:
        # A fragment of brain v1.2.0 that came in before the decision which it belongs to.
        memory, fragment = replace(memory, id=decision_id(found.id)), found if found.live else None
        found = stored.by_id(memory.id)
    if found:
        return _catch_up(memory, found, stored)
    twins = (t for t in stored.twins(memory) if t.live and _has_same_role(t, memory))
    if memory.live and (twin := next(twins, None)):  # It is kept as the history of its equal.
        memory = memory.superseded(twin.id, twin.created_at)
    if memory.live:
        return _put_in_force(memory, stored, None, fragment, restoring=True)
    return Add(memory, (fragment.superseded(memory.id, memory.created_at),) if fragment else ())


def _has_same_role(a: Memory, b: Memory) -> bool:
    roles = {(m.content, m.area, m.topic_key, m.file, key_of(m.id)) for m in (a, b)}
    return len(roles) == 1


def _catch_up(given: Memory, found: Memory, stored: Stored) -> Verdict:
    """Take over what has happened to a memory elsewhere. Nothing superseded comes back in force."""
    if given.review_state == "suggested":
        return Repeat(found)
    if given.superseded_at is None:
        if found.review_state == "suggested" and not stored.in_force(found):
            found = replace(found, review_state=None, superseded_at=None)
        if found.live:
            verdicts = list(dict.fromkeys(found.stands_with + given.stands_with))
            found = replace(found, pinned=found.pinned or given.pinned, stands_with=verdicts)
        if found.live and given.topic and not found.topic:  # It has become a decision.
            verdict = _put_in_force(given, stored, replace(found, topic=given.topic))
            if isinstance(verdict, Repeat):  # Otherwise a later decision is in force here.
                return verdict
        return Repeat(found)
    # Two brains that trade exports may each have kept the other's memory as history.
    successor = stored.by_id(given.superseded_by)
    if found.superseded_by or (successor and successor.superseded_by == found.id):
        return Repeat(found)
    gone = found.superseded(given.superseded_by, found.superseded_at or given.superseded_at)
    gone = replace(gone, review_state=given.review_state or found.review_state)
    if successor and _inherits_topic(successor, found):
        return Repeat(replace(successor, topic=found.topic), (gone,))
    return Repeat(gone)


def _inherits_topic(successor: Memory, old: Memory) -> bool:
    """As when a decision was corrected, elsewhere, with the text of a memory that had no topic."""
    both_live = old.live and successor.live and old.project == successor.project
    return both_live and old.topic is not None and successor.topic is None
