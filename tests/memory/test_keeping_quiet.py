"""What hooks push and what search marks `weak`, with the real model."""

import secrets

from tests.leases.hosts import Host

THREE = [
    "Thumbnails are resized by a queue worker, never in the upload request.",
    "`SSL: CERTIFICATE_VERIFY_FAILED` from the mail relay means that its CA bundle has expired.",
    "After a failed backfill, continue from the last batch with --resume-from.",
]
ONE_SUBJECT = [
    f"The billing service {fact}."
    for fact in (
        *("retries a declined card after three days", "rounds tax per line", "is written in Go"),
        *("keeps invoices for ten years", "listens on port 7410", "is deployed on Tuesdays"),
        *("sends receipts through Postmark", "stores amounts in cents", "logs in JSON"),
        *("reads exchange rates at midnight", "has two replicas", "signs its webhooks"),
    )
]


def host_knowing(brain, folder, notes):
    host = Host(brain, "claude-code", secrets.token_hex(4), folder).greet()
    for note in notes:
        host.remember(note, type="lesson")
    host.until_embedded()
    return host


def pushed(host, prompt):
    return host.context("UserPromptSubmit", prompt=prompt)


def failed(host, error):
    return host.context("PostToolUseFailure", tool_name="Bash", tool_input={}, error=error)


def test_a_store_of_three_speaks_only_of_what_it_knows(brain, tmp_path):
    host = host_knowing(brain, tmp_path, THREE)
    for prompt in ("ok continue", "thanks", "好的继续", "Which font does the landing page use?"):
        assert pushed(host, prompt) == ""
    hits = host.call("search", query="Which font does the landing page use?")["results"]
    assert [hit.get("weak") for hit in hits] == [True] * 3
    assert failed(host, "Exit code 127\nbash: terraform: command not found") == ""

    said = pushed(host, "上传的图片什么时候调整大小？")
    assert "queue worker" in said and "backfill" not in said
    assert "last batch" in pushed(host, "--resume-from")
    error = "ssl.SSLError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed (_ssl.c:992)"
    assert "CA bundle" in failed(host, error)
    for tool in ("search", "recall", "semantic_recall"):
        best = host.call(tool, query="where are thumbnails resized?")["results"][0]
        assert "queue worker" in best["content"] and not best.keys() & {"weak", "sure"}


def test_a_store_with_one_subject_still_answers(brain, tmp_path):
    host = host_knowing(brain, tmp_path, ONE_SUBJECT)
    assert pushed(host, "Why is the Android build so slow?") == ""
    assert "ten years" in pushed(host, "How long does the billing service keep invoices?")
    assert "7410" in pushed(host, "计费服务监听哪个端口？")


def test_several_equally_right_memories_are_pushed(brain, tmp_path):
    causes = ("DNS", "a full disk", "a bad token", "rate limits", "clock skew", "a proxy", "TLS")
    notes = [
        f"The nightly {job} backup fails because of {cause}."
        for job, cause in zip(["wiki", "mail"] * 7, causes * 2, strict=True)
    ]
    host = host_knowing(brain, tmp_path, notes)
    assert pushed(host, "Why does the nightly backup fail?").count("because of") == 3
