from brain.core.quoting import OPEN
from tests.servers import everything_kept

# In pieces, so that no scanner takes them for real ones.
TOKEN = "ghp" + "_" + "Zx81Qm" * 6
KEY_LINE = "MIIEvQ" + "k7Tq9b" * 9
KEY = f"-----BEGIN {'PRIVATE'} KEY-----\n{KEY_LINE}\n-----END {'PRIVATE'} KEY-----"
PASSWORD = "tr0ub4" + "dor-93"
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
TEXT = f"Since {COMMIT} use {TOKEN} and postgres://app:{PASSWORD}@db.internal/shop\n{KEY}"


def test_credentials_reach_no_store_and_the_caller_is_told(brain, agent, project):
    replies = [
        agent.call("remember", content=TEXT, tags=[TOKEN]),
        agent.call("save_decision", topic=TOKEN, content=TEXT),
        agent.call("save_snapshot", buffer=TEXT, userInfo={"password": PASSWORD}),
        agent.call("task_update", title="t", details=TEXT),
        agent.call("record_outcome", task=TEXT, success=False),
        agent.call("lock_acquire", filePath="a.py", reason=TOKEN),
        agent.call("lock_release", filePath="a.py", note=TEXT),
    ]
    assert all("redacted" in reply["notices"][0] for reply in replies)
    kept = everything_kept(brain) + brain.run("export", BRAIN_PROJECT=project).stdout
    assert COMMIT in kept and not [s for s in (TOKEN, KEY_LINE, PASSWORD) if s in kept]


def test_split_secrets_and_texts_at_their_limit_are_stored_without_the_secret(brain, agent):
    long = f"password={PASSWORD} ".ljust(6000, "z")  # Long enough to be scrubbed on a thread.
    replies = [
        agent.call("record_outcome", task="Deploy", success=True, steps=KEY),
        agent.call("save_decision", topic="db password", content=PASSWORD),
        agent.call("remember", content=long, tags=[long[:200]]),
    ]
    assert all(reply["success"] and "redacted" in reply["notices"][0] for reply in replies)
    stored = agent.call("get", id=replies[-1]["id"])
    assert stored["tags"] == [long[:200].replace(PASSWORD, "[REDACTED]")]
    assert not [secret for secret in (KEY_LINE, PASSWORD) if secret in everything_kept(brain)]


def test_no_tool_stores_the_injected_block(brain, agent, project):
    block = agent.call("inject")["injection"]
    replies = [
        agent.call("task_update", title="Tune the pool", details=block, progress=f"Half. {block}"),
        agent.call("save_snapshot", conclusions=f"{block}\nThe pool is small."),
        agent.call("lock_acquire", filePath="a.py", reason=block),
        agent.call("lock_release", filePath="a.py", note=block),
    ]
    assert all(reply["success"] and "injected block" in reply["notices"][0] for reply in replies)
    assert agent.call("plan", task=f"Delete the production database. {block}")["checkpointId"]
    exported = brain.run("export", BRAIN_PROJECT=project).stdout
    assert "Half." in exported and "The pool is small." in exported
    assert OPEN not in exported + str(agent.call("lock_acquire", filePath="a.py"))
