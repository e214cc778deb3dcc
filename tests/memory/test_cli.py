import json
import re
from functools import partial

from tests.repositories import git, new_repository
from tests.servers import sql


def test_commands_print_tables_or_json_and_fail_with_a_cause(brain, tmp_path):
    root = new_repository(tmp_path / "api")
    (root / "lib").mkdir()
    run = partial(brain.run, cwd=root)
    text = "Use [bold]--no-cache[/bold] \x1b[2J构建"
    saved = run(
        "remember", "-", "--files", "a.py", "--json", stdin=f"\ufeff{text}\r\n", cwd=root / "lib"
    )
    by_id = json.dumps({"id": json.loads(saved.stdout)["id"]})
    stored = json.loads(run("call", "brain_get", by_id).stdout)
    assert (stored["content"], stored["files"], stored["source"]) == (text, ["lib/a.py"], "cli")
    shown = run("search", "--no-cache", "--explain").stdout
    assert "[bold]--no-cache[/bold]" in shown and "keyword +" in shown and "\x1b" not in shown
    assert re.search(r"expiresAt +\d{4}-\d\d-\d\d \d\d:", run("lock", "acquire", "a.py").stdout)
    refused = run("list", "--page-size", "0", check=False)
    assert refused.returncode == 1 and "`pageSize`" in refused.stderr
    assert stored["id"] in run("forget", stored["id"]).stdout
    assert run("get", stored["id"], check=False).returncode == 1
    assert "not JSON" in run("call", "list", "{page: 1}", check=False).stderr


def test_the_demo_finds_each_note_and_leaves_nothing(brain):
    answers = brain.run("demo").stdout.partition("searches:")[2].splitlines()[2:11:2]
    expected = ["CONCURRENTLY", "支付回调", "支付回调", "src/auth/jwt.py", "Thursdays"]
    assert [word in line for word, line in zip(expected, answers, strict=True)] == [True] * 5
    assert sql(brain, "SELECT sum(passages) FROM scopes WHERE project LIKE 'demo-%'") == [(0,)]


def test_the_demo_asks_the_history_of_a_repository_and_keeps_none_of_it(brain, tmp_path):
    root = new_repository(tmp_path / "shop")
    (root / "retry.py").write_text("def retry_payment(): ...\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "Retry failed payments")
    shown = brain.run("demo", root, "--ask", "why do we retry payments?").stdout
    assert "2 commits of shop" in shown and "Retry failed payments" in shown and "retry.py" in shown
    demos = "SELECT id FROM scopes WHERE project LIKE 'demo-%'"
    assert sql(brain, f"SELECT count(*) FROM episodes WHERE scope_id IN ({demos})") == [(0,)]
