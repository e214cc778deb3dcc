import random

import pytest

from brain.core.redaction import redact, redact_named, redact_together
from tests.core.redaction_samples import (
    HARMLESS,
    HEX,
    LABELLED,
    WORD,
    key_lines,
    tokens,
)


@pytest.mark.parametrize("frame", ["{}", "use {}.", "用{}登录", 'TOKEN="{}"', "KEY={}", r"a\n{}\n"])
def test_a_token_is_replaced_and_named(frame):
    for kind, token in tokens(random.Random(0)):
        assert redact(frame.format(token)) == (frame.format(f"[REDACTED:{kind}]"), [kind])


@pytest.mark.parametrize(("kind", "frame", "secret"), LABELLED)
def test_only_the_value_of_a_labelled_secret_goes(kind, frame, secret):
    assert redact(frame.format(secret)) == (frame.format(f"[REDACTED:{kind}]"), [kind])


@pytest.mark.parametrize("ended", [True, False])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    "])
@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("PRIVATE" + " KEY", []),
        ("OPENSSH PRIVATE" + " KEY", []),
        ("RSA PRIVATE" + " KEY", ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", ""]),
        ("PGP PRIVATE" + " KEY BLOCK", ["Version: 2", ""]),
    ],
)
def test_a_key_block_goes_whole(name, headers, newline, ended):
    block = newline.join(key_lines(name, headers)[: None if ended else -1])
    assert redact(f"Here: {block}\nKeep this.") == (
        "Here: [REDACTED:private-key]\nKeep this.",
        ["private-key"],
    )


@pytest.mark.parametrize("cut", [2, 3, 4])
def test_either_part_of_a_key_that_was_cut_in_two_goes_and_its_heading_stays(cut):
    lines = key_lines("RSA PRIVATE" + " KEY")
    for part in (lines[:cut], lines[cut:]):
        cleaned, _ = redact("\n".join(["Runbook > Deploy", *part, "Keep this."]))
        assert cleaned == "Runbook > Deploy\n[REDACTED:private-key]\nKeep this."


def test_a_key_in_a_numbered_listing_goes():
    lines = key_lines("PRIVATE" + " KEY")[:4]
    cleaned, _ = redact("\n".join(f"line {n} | {line}" for n, line in enumerate(lines)))
    assert cleaned == "\n".join(f"line {n} | [REDACTED:private-key]" for n in range(4))


@pytest.mark.parametrize("width", [None, 50, 70, 200])
def test_a_key_goes_from_every_item_that_holds_a_piece(width):
    lines = key_lines("PRIVATE" + " KEY")
    whole = " ".join(lines)
    items = [whole[at : at + width] for at in range(0, len(whole), width)] if width else lines
    cleaned, kinds = redact_together(["Save it", *items, "deploy"])
    assert kinds == ["private-key"] and (cleaned[0], cleaned[-1]) == ("Save it", "deploy")
    assert not [line for line in lines[1:-1] if line[:8] in "".join(cleaned)]
    assert not [line for line in lines[1:-1] if line[-8:] in "".join(cleaned)]


def test_a_token_goes_wherever_it_is_cut():
    for kind, token in tokens(random.Random(3)):
        for cut in (2, 12, len(token) // 2):
            marker = f"[REDACTED:{kind}]"
            cleaned, _ = redact_together(["ci", f"use {token[:cut]}", f"{token[cut:]} for CI"])
            assert cleaned == ["ci", f"use {marker}", f"{marker} for CI"]


@pytest.mark.parametrize("following", ["Then deploy", "9fceb02d0 is the fix", "src/a2b.py", "v2"])
def test_the_item_after_a_whole_token_stays(following):
    for kind, token in tokens(random.Random(4)):
        assert redact_together([token, following])[0] == [f"[REDACTED:{kind}]", following]


@pytest.mark.parametrize(
    "items",
    [
        ["- name: DB_PASSWORD", f"value: {WORD}"],
        ["machine example.com", "login me", f"password {WORD}"],
        ["The password is:", WORD],
        ["db password", WORD],
        ["mysql -u root", f"-p{WORD}"],
        ["postgres://app:" + WORD[:3], WORD[3:] + "@db/shop"],
    ],
)
def test_a_secret_goes_when_its_context_is_in_an_earlier_item(items):
    assert WORD[3:] not in "".join(redact_together(items)[0])


def test_harmless_items_stay_whatever_comes_before_them():
    rng = random.Random(5)
    tags = ["password", "token", "api-key", "oauth2", "sprint-12", "security", "k8s", "9fceb02d0"]
    for _ in range(500):
        items = rng.sample(tags, 3) + rng.sample([t for t in HARMLESS if "-----" not in t], 3)
        assert redact_together(items) == (items, [])


@pytest.mark.parametrize(
    ("name", "value", "cleaned"),
    [
        ("db password", "hunter2, until March", "[REDACTED:password], until March"),
        ("db password", "swordfish", "[REDACTED:password]"),
        ("Password for staging:", f" `{WORD}`", " `[REDACTED:password]`"),
        ("数据库密码", f"{WORD}，别外传", "[REDACTED:password]，别外传"),
        ("Maps API key", HEX * 2, "[REDACTED:secret]"),
        ("db password", "Rotate it every 90 days.", None),
        ("Reset password", "auth2.py:42 sends the wrong link", None),
        ("Rotate the token", "PROJ-1234 has the steps", None),
        ("password hashing", "argon2id", None),
    ],
)
def test_a_name_gives_its_value_away(name, value, cleaned):
    assert redact_named(name, value)[0] == (cleaned or value)


@pytest.mark.parametrize("step", ["redeploy", "python3 manage.py reset", "worker2 goes first"])
def test_what_follows_a_title_about_passwords_stays(step):
    assert redact_named("Reset the password", step, is_title=True) == (step, [])


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == (text, [])


def test_a_planted_secret_never_survives_and_a_second_pass_changes_nothing():
    rng = random.Random(27)
    for _ in range(500):
        _, frame, value = rng.choice(LABELLED)
        _, token = rng.choice(tokens(rng))
        parts = [token, frame.format(value), *rng.sample(HARMLESS, 3)]
        rng.shuffle(parts)
        cleaned, kinds = redact("\n".join(parts))
        assert token[-16:] not in cleaned
        assert frame.format(value) not in cleaned
        assert all(f"[REDACTED:{kind}]" in cleaned for kind in kinds)
        assert redact(cleaned) == (cleaned, [])


def test_a_jumble_of_syntax_is_stable_after_one_pass():
    rng = random.Random(28)
    pieces = [
        "password",
        "TOKEN",
        "密码",
        "://",
        "Bearer ",
        "[REDACTED:secret]",
        WORD,
        *"=:@\"' \n]",
    ]
    pieces += [token for _, token in tokens(rng)[:3]]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=12))
        cleaned, kinds = redact(text)
        assert bool(kinds) == (cleaned != text)
        assert redact(cleaned) == (cleaned, [])
