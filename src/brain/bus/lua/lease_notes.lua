-- What a grant of the targets would bring, without taking them.
-- include: leases

return answer({hand_overs = hand_overs_on(asked.targets), has_memories = may_have_memories(asked.targets)})
