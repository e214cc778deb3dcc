import json

from tests.dashboard.conftest import token_for
from tests.harness import Brain
from tests.transfer.conftest import Commands


def test_import_and_export_go_through_a_gateway_as_far_as_the_token_may(brain, cli, tmp_path):
    lines = [{"content": "Ours."}, {"content": "For all.", "scope": "global"}, {"content": "Too."}]
    (path := tmp_path / "facts.jsonl").write_text("\n".join(map(json.dumps, lines)))
    try:
        laptop = Brain(tmp_path, BRAIN_URL=brain.serve())
        remote = Commands(laptop, cli.project, tmp_path)
        laptop.env["BRAIN_TOKEN"] = token_for(brain, "admin", cli.project)
        report = remote.take(path, status=1)
        assert report["counts"] == {"memories": {"added": 2}}
        (skipped,) = report["skipped"]
        assert skipped["place"] == f"{path}:2" and "every project" in skipped["reason"]

        laptop.env["BRAIN_TOKEN"] = token_for(brain, "write", cli.project)
        assert "admin token" in remote.take(path, status=1)["error"]
        assert [record for record in remote.records() if "project" in record] == cli.own_records()
    finally:
        brain.stop_servers()
    assert not (laptop.home / "stack.json").exists()
