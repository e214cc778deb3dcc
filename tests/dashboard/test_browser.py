import json
import re
import stat
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from brain.bus import keys
from brain.schemas.tool import Call, Caller
from tests.dashboard.conftest import dashboard_of, token_for
from tests.harness import Brain, eventually
from tests.servers import redis_of

MARKUP = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture
def visit(page, served, project):
    def follow(*links, key=None):
        page.goto(served.address(project, key))
        for link in links:
            go(page, link)

    return follow


def go(page, link):
    page.get_by_role("link", name=link).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def press(within, name):
    within.get_by_role("button", name=name).click()


def test_without_a_credential_there_is_only_a_form(page, served):
    policy = page.goto(served.url).headers["content-security-policy"]
    assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
    expect(page.get_by_role("navigation")).to_be_hidden()
    for tool in ("list", "board", "overview"):
        assert page.request.post(f"{served.url}/api/call", data={"tool": tool}).status == 401
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("unknown or has been revoked")).to_be_visible()
    page.get_by_label("Token").fill(served.key)
    page.keyboard.press("Enter")
    expect(region(page, "Queues")).to_be_visible()
    press(page, "Sign out")
    expect(region(page, "Queues")).to_be_hidden()
    assert page.evaluate("sessionStorage.getItem('key')") is None


def test_an_empty_project_says_so_and_the_key_leaves_the_address(page, served, visit):
    visit()
    expect(region(page, "Workers").get_by_text("Beating")).to_have_count(5)
    assert page.url == f"{served.url}/"
    page.reload()
    for link, words in [
        ("Team", "Nobody is connected"),
        ("Team", "No tasks yet"),
        ("Memory", "Memories"),
        ("Decisions", "No decisions yet"),
        ("Capsules", "No capsules yet"),
    ]:
        go(page, link)
        expect(page.get_by_text(words, exact=True)).to_be_visible()


def test_operations_draws_traffic_and_retries_a_parked_job(page, brain, agent, project, visit):
    caller = Caller(project=project, agent="first", session="past")
    call = Call(id=project, at=datetime.now(UTC), caller=caller, arguments={"content": "Parked."})
    job = {"tool": "remember", "attempts": 4, "error": "Disk full.", "failed_at": 0, "parked": True}
    with redis_of(brain) as redis:
        redis.hset(keys.FAILED, call.id, json.dumps(job | {"call": call.to_json()}))
    visit()
    row = region(page, "Parked jobs").get_by_role("row").filter(has_text=project)
    expect(row).to_contain_text("Disk full.")
    expect(page.get_by_role("alert")).to_contain_text("1 parked")
    press(row, "Retry")
    expect(row).to_be_hidden()
    assert eventually(lambda: agent.found("parked", "recall"))
    expect(region(page, "Calls a second").locator("polyline.accent")).to_be_attached()
    expect(region(page, "Latency").locator(".line, .spot").first).to_be_attached()
    expect(page.locator(".tile", has_text="backlog")).to_contain_text("passages without a vector")


def test_team_shows_the_work_and_force_release_asks_first(page, agent, visit):
    agent.call("lock_acquire", filePath="src/cart.ts", reason="Rounding totals")
    first = agent.call("task_update", title="Round totals", claim=True)["taskId"]
    agent.call("task_update", title="Ship the cart", dependsOn=[first])
    noted = agent.remember("Totals are in cents.")
    visit("Team")
    press(region(page, "Recent activity"), noted)
    expect(page.get_by_role("dialog")).to_contain_text("Totals are in cents.")
    press(page, "Close")
    expect(region(page, "Connected")).to_contain_text("first")
    expect(region(page, "In progress")).to_contain_text("Round totals")
    expect(region(page, "Pending")).to_contain_text("blocked by Round totals")
    expect(region(page, "Recent activity")).to_contain_text("first leased")
    expect(region(page, "Leases")).to_contain_text(re.compile("src/cart.ts.*first.*min left"))
    press(page, "Force release")
    page.keyboard.press("Escape")
    assert agent.call("lock_list")["count"] == 1
    page.keyboard.press("Enter")  # The focus is back on the button.
    press(page.get_by_role("dialog"), "Force release")
    expect(region(page, "Leases")).to_contain_text("No file is leased")
    assert "force-released" in agent.call("lock_list")["notices"][0]


def test_search_correct_and_forget(page, agent, visit):
    kept = {"type": "lesson", "area": "habit", "tags": ["ci"], "files": ["ci.yml"], "priority": 0.9}
    old = agent.remember("The runner has 4 cores.", **kept)
    agent.remember("The runner is rebuilt nightly.")
    visit("Memory")
    page.get_by_label("Query").fill("runner")
    page.keyboard.press("Enter")
    expect(region(page, "Results")).to_contain_text("nightly")
    page.get_by_label("Type").select_option("lesson")
    expect(region(page, "Results")).not_to_contain_text("nightly")
    expect(page.locator(".memory", has_text="4 cores")).to_contain_text(
        re.compile("Score.*keyword")
    )
    press(page, "4 cores")
    press(page, "Correct")
    page.get_by_label("New text").fill("The runner has 8 cores.")
    press(page, "Save correction")
    drawer = page.get_by_role("dialog", name="Memory", exact=True)
    expect(drawer.locator(".content")).to_have_text("The runner has 8 cores.")
    expect(drawer.locator(".past")).to_contain_text("4 cores")
    new = agent.call("get", id=agent.call("get", id=old)["supersededBy"])
    assert new == new | kept | {"scope": "project", "author": "dashboard", "source": "dashboard"}
    press(drawer, "Forget")
    page.get_by_label("Erase its other versions too").check()
    assert agent.call("get", id=new["id"])["success"]
    press(page, "Forget for good")
    expect(drawer).to_be_hidden()
    expect(region(page, "Results")).not_to_contain_text("cores")
    assert not any(agent.call("get", id=gone)["success"] for gone in (old, new["id"]))


def test_a_correction_is_tied_to_the_files_as_they_are_then(page, brain, agent, project):
    (file := brain.folder / f"{project}.yml").write_text("cores: 4")
    old = agent.remember("runner:\n cores: 4", files=file.name)
    file.write_text("cores: 8")
    with dashboard_of(brain, "--no-open", BRAIN_PROJECT=project) as here:
        page.goto(here.printed)
        go(page, "Memory")
        press(page, "cores: 4")
        press(page, "Correct")
        page.get_by_label("New text").fill("runner:\n  cores: 4")
        press(page, "Save correction")
        expect(page.locator(".drawer .past")).to_be_visible()
    new = agent.call("get", id=old)["supersededBy"]
    file.write_text("cores: 16")
    assert agent.call("get", id=new)["stale"]
    file.write_text("cores: 8")
    assert "stale" not in agent.call("get", id=new)


def test_decisions_over_time_and_capsules_by_maturity(page, agent, visit):
    agent.call("save_decision", topic="Queue", content="Use cron.")
    agent.call("save_decision", topic="Queue", content="Use Redis.")
    made = agent.call("record_outcome", task="Rotate the keys", success=True, steps=["Stage them"])
    agent.call("record_outcome", task="Rotate the keys", success=True, capsuleId=made["capsuleId"])
    visit("Memory", "Decisions")
    expect(region(page, "Decisions over time").get_by_role("listitem")).to_contain_text(
        [re.compile("in force.*Use Redis"), re.compile("superseded.*Use cron")]
    )
    go(page, "Capsules")
    expect(region(page, "Tested")).to_contain_text(re.compile("Rotate the keys.*2 successes"))
    expect(region(page, "Raw")).not_to_contain_text("Rotate")


def test_stored_markup_stays_text(page, agent, visit):
    agent.remember(MARKUP, tags=["<img src=x>"])
    agent.call("save_decision", topic=MARKUP, content=MARKUP)
    agent.call("record_outcome", task=MARKUP, success=True, steps=[MARKUP])
    agent.call("task_update", title=MARKUP, progress={"html": MARKUP})
    agent.call("lock_acquire", filePath="<img src=x>.py", reason=MARKUP)

    def shows_as_text(place):
        expect(place).to_contain_text(MARKUP)
        assert page.locator("body script, main img, dialog img").count() == 0
        assert page.title() == "brain"

    visit("Team")
    shows_as_text(region(page, "Leases"))
    shows_as_text(region(page, "Tasks"))
    for link, name in [("Memory", "Memories"), ("Decisions", "Decisions over time")]:
        go(page, link)
        shows_as_text(region(page, name))
    go(page, "Capsules")
    press(page, "<script>")
    shows_as_text(page.get_by_role("dialog"))


def test_a_reader_sees_its_own_project_and_no_actions(page, brain, agent, project, visit):
    agent.remember("For readers.")
    agent.call("lock_acquire", filePath="a.py")
    other = f"{project}-other"
    brain.run("remember", "Elsewhere.", BRAIN_PROJECT=other)
    visit("Memory")
    page.get_by_label("Project", exact=True).select_option(other)
    expect(region(page, "Memories")).to_contain_text("Elsewhere.")
    with page.expect_response(lambda r: '"board"' in (r.request.post_data or "")) as board:
        visit("Team", key=token_for(brain, "read", project))
    assert [seen["id"] for seen in board.value.json()["projects"]] == [project]
    expect(region(page, "Leases")).to_contain_text("a.py")
    expect(region(page, "Leases").get_by_role("button")).to_have_count(0)
    go(page, "Memory")
    press(page, "For readers.")
    expect(page.get_by_role("dialog")).to_contain_text("History")
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Close"])


def test_a_token_for_several_projects_is_asked_for_one(page, brain, served):
    page.goto(f"{served.url}/#key={token_for(brain, 'read', 'shop', 'blog')}")
    expect(page.get_by_text("Name one of shop, blog in the Project field.")).to_be_visible()


class _OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_origin_is_refused_even_with_the_key(page, served, agent, project):
    send = (
        """([url, init]) => fetch(url, {method: "POST", ...init}).then(r => r.type, e => e.name)"""
    )
    body = {"tool": "remember", "arguments": {"content": "Forged."}, "caller": {"project": project}}
    url, keyed = f"{served.url}/api/call", {"Authorization": f"Bearer {served.key}"}
    with ThreadingHTTPServer(("127.0.0.1", 0), _OtherSite) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        page.goto(origin)
        site.shutdown()
    assert page.evaluate(send, [url, {"headers": keyed, "body": json.dumps(body)}]) == "TypeError"
    with page.expect_response(url) as blind:
        page.evaluate(send, [url, {"mode": "no-cors", "body": json.dumps(body)}])
    assert blind.value.status == 403
    assert page.request.post(url, headers=keyed | {"Origin": origin}, data=body).status == 403
    assert not agent.found("forged", "recall")


def test_the_browser_gets_the_key_through_a_private_file(page, brain, tmp_path):
    opener, opened = tmp_path / "opener", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$@" > "{opened}"\n')
    opener.chmod(0o700)
    with dashboard_of(brain, BROWSER=str(opener), BRAIN_PROJECT="a&b") as own:
        argument = eventually(lambda: opened.exists() and opened.read_text().strip())
        redirect = brain.settings.home.path / "dashboard.html"
        assert argument == redirect.as_uri() and stat.S_IMODE(redirect.stat().st_mode) == 0o600
        page.goto(argument, wait_until="commit")
        expect(region(page, "Queues")).to_be_visible()
        expect(page.get_by_label("Project", exact=True)).to_have_value("a&b")
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer")
    laptop = Brain(tmp_path, BRAIN_URL=f"{own.url}/mcp", BRAIN_TOKEN="t0ken", BRAIN_PROJECT="shop")
    assert laptop.run("dashboard", "--no-open").stdout == f"{own.url}/#key=t0ken&project=shop\n"
    assert not (laptop.home / "stack.json").exists()


def test_with_workers_paused_it_says_what_is_wrong(page, brain, visit):
    with brain.paused("recall", "session"):
        visit()
        expect(region(page, "Workers").get_by_text("No heartbeat")).to_have_count(2)
        expect(page.get_by_role("alert")).to_contain_text("worker:session, worker:recall")
        expect(region(page, "Queues").get_by_role("row", name="recall")).to_contain_text(" s")
    expect(region(page, "Workers").get_by_text("Beating")).to_have_count(5)


def test_without_redis_the_page_is_still_served_and_names_the_fault(page, tmp_path):
    absent = {"BRAIN_REDIS_URL": f"unix://{tmp_path}/none", "BRAIN_CALL_TIMEOUT_S": "1"}
    with dashboard_of(Brain(tmp_path, **absent), "--no-open") as own:
        page.goto(own.printed)
        expect(page.get_by_role("alert")).to_contain_text(re.compile("is down.*Redis"))
