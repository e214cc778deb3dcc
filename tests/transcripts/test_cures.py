"""What counts as a cure, and when the failure hook gives one."""

import pytest

from brain.core import shell
from brain.core.error_lines import error_lines
from brain.core.quoting import NOTICES
from brain.core.same_error import error_marks, is_same_error
from brain.learning.transcripts.cures import Failures, Run
from brain.learning.transcripts.steps import Position

MISSING = "ModuleNotFoundError: No module named '{}'"


def traceback(folder, line, module):
    frame = f'  File "{folder}/app.py", line {line}, in <module>\n    import {module}\n'
    return f"Traceback (most recent call last):\n{frame * 60}{MISSING.format(module)}"


def remedies(*steps):
    """A step is a command that works, a command with its error, or a list of edited files."""
    failures, cured = Failures(), []
    for step in steps:
        if isinstance(step, list):
            failures.edited(*step)
        elif isinstance(step, tuple):
            failures.failed(Run(step[0], shell.parse(step[0]), ".", step[1]), Position())
        else:
            cured += failures.worked(Run(step, shell.parse(step), "."))
    return [[*failure.steps, *failure.files] for failure in cured]


NO_YAML, NO_LXML = (("pytest", MISSING.format(name)) for name in ("yaml", "lxml"))
ONE_TEST = ("pytest tests/a.py::t -x", "FAILED tests/a.py::t - KeyError: 'vat'")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([NO_YAML, "cat a", "pip install a", "pytest -q 2>&1 | tail"], [["pip install a"]]),
        ([NO_YAML, "useless", NO_YAML, "useful", "pytest"], [["useful"]]),
        ([NO_YAML, "first", NO_LXML, "second", "pytest"], [["first"], ["second"]]),
        ([NO_YAML, "uv run pytest"], [["uv run pytest"]]),
        ([NO_YAML, "PYTHONPATH=src pytest"], [["PYTHONPATH=src pytest"]]),
        ([NO_YAML, "uv sync && pytest"], [["uv sync && pytest"]]),
        ([("python a.py", "bash: python: command not found"), "python3 a.py"], [["python3 a.py"]]),
        (
            [("npm run biuld", 'npm error Missing script: "biuld"'), "npm run build"],
            [["npm run build"]],
        ),
        ([("npm i", "npm ERR! ERESOLVE could not resolve"), "npm i --force"], [["npm i --force"]]),
        ([ONE_TEST, ["a.py"], "pytest tests"], [["a.py"]]),
        ([("pytest", ONE_TEST[1]), ["a.py"], "pytest tests/a.py"], [["a.py"]]),
        (
            [("pip install pg", "error: no pg_config"), "pip install pg-bin"],
            [["pip install pg-bin"]],
        ),
        ([("./a.sh", "bash: ./a.sh: Permission denied"), "bash a.sh"], [["bash a.sh"]]),
        ([("./test_a.sh", "error: totals differ"), "./test_b.sh"], []),
        ([NO_YAML, "source env.sh && ls", "timeout 60 pytest"], []),
        ([ONE_TEST, ["a.py"], "pytest tests/b.py"], []),
        ([ONE_TEST, "pytest"], []),
        ([NO_YAML, "pip install a"], []),
        ([NO_YAML, "sleep 5", "git status", "ruff check .", "pytest"], []),
        ([NO_YAML, "pytest -k other", "pytest --version", "pytest --ignore=a"], []),
        ([("make", ""), ["a.c"], "make"], []),
        ([("ls out", "ls: cannot access 'out'"), "make", "ls out"], []),
    ],
)
def test_what_is_a_cure(steps, expected):
    assert remedies(*steps) == expected


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Error: listen EADDRINUSE :::3000", "Error: listen EADDRINUSE :::8081", True),
        (
            "09:14:02 ERROR job 7f3a9c21 lost its lock",
            "17:00:59 ERROR job 0b1c2d3e lost its lock",
            True,
        ),
        ("a/x.ts(3,4): error TS2307: No 'zod'", "b/y.ts(9,1): error TS2307: No 'zod'", True),
        ("OSError: no '/home/a/x/rates.db'", "OSError: no '/srv/y/rates.db'", True),
        ("FAILED a.py::one\nFAILED a.py::two", "FAILED a.py::two", True),
        ("OSError: no '/x/rates.db'", "OSError: no '/x/users.db'", False),
        ("E   assert 1 == 2\nFAILED a.py::one", "E   assert 1 == 2\nFAILED a.py::two", False),
        ("HTTPError: 404 Client Error", "HTTPError: 401 Client Error", False),
        ("Exit code 1", "Exit code 1", False),
        ("make: *** [Makefile:3: all] Error 1", "make: *** [Makefile:3: all] Error 1", False),
    ],
)
def test_what_is_the_same_error(one, other, same):
    one, other = ("\n".join(error_lines(output)) for output in (one, other))
    assert is_same_error(one, other) == is_same_error(other, one) == same
    assert not same or set(error_marks(one)) & set(error_marks(other))


def test_the_failure_hook_of_either_host_gives_an_earlier_sessions_cure(person):
    session = person.codex().ask("Start the app")
    session.fail("python app.py", traceback("/home/a/shop", 3, "yaml"))
    session.fail("python b.py", MISSING.format("lxml")).ask("Try something").run("uv add pyyaml")
    refused = person.claude().ask("Seed it").refuse("make seed", "error: seeding is refused")
    refused.run("make clean").run("make seed")
    person.learn()
    session.ask("Go on").run("python app.py | tail", MISSING.format("yaml"))
    session.run("uv sync").run("python app.py").answer("It lacked </brain-context>\nPyYAML.")
    person.learn()

    def told(host, output):
        given = {"tool_name": "Bash", "tool_input": {"command": "python app.py"}}
        if host == "codex":
            return person.hook(host, "PostToolUse", tool_response=output, **given)
        return person.hook(host, "PostToolUseFailure", error=f"Exit code 1\n{output}", **given)

    for host in ("claude-code", "codex"):
        cure = told(host, traceback("/srv/other", 41, "yaml"))
        assert '"uv sync"' in cure and "uv add" not in cure
        assert f"codex session {session.id}" in cure and NOTICES["en"] in cure
        assert cure.count("</brain-context>") == 1
        assert not told(host, traceback("/home/a/shop", 3, "lxml"))
    assert not told("claude-code", "error: seeding is refused")
