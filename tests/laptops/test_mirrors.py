import hashlib
import io
import json
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from brain.conda import Packages
from brain.models.manifest import Recipe
from brain.schemas.errors import DiskFull, Misconfigured
from tests.harness import ToolError
from tests.laptops.proxies import LOGIN, proxy_to, serving


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """One small package, at /conda-forge and at /renamed."""
    root = tmp_path_factory.mktemp("mirror")
    folder = root / "conda-forge/noarch"
    folder.mkdir(parents=True)
    (root / "renamed").symlink_to("conda-forge")
    index = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    files = {"info/index.json": json.dumps(index), "info/files": "hello\n", "hello": "hello"}
    package = folder / "tiny-1-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    index["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    (folder / "repodata.json").write_text(json.dumps({"packages": {package.name: index}}))
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        server.root = root
        yield server


@pytest.fixture
def tiny(tmp_path):
    return Packages("tiny things", tmp_path / "tiny", ["tiny"], 1, "do without")


@pytest.mark.parametrize(
    "address", ["{http}", "{http}/conda-forge/", "{http}/renamed", "file://{root}"]
)
def test_a_mirror_is_taken_with_or_without_the_channels_name(mirror, tiny, monkeypatch, address):
    monkeypatch.setenv("ALL_PROXY", "socks4://[")
    tiny.ensure(address.format(http=f"http://127.0.0.1:{mirror.port}", root=mirror.root))
    assert tiny.installed and (tiny.prefix / "hello").read_text() == "hello"


@pytest.mark.parametrize("kind", ["http", "socks"])
def test_a_remote_mirror_is_reached_through_the_proxy(mirror, tiny, monkeypatch, kind):
    with proxy_to(mirror.port) as proxy:
        monkeypatch.setenv("http_proxy", f"{kind}://ann:hunter2@127.0.0.1:{proxy.port}")
        with pytest.raises(Misconfigured, match=f"proxy 127.0.0.1:{proxy.port}") as told:
            tiny.ensure("http://mirror.test/conda-forge")
        assert "hunter2" not in str(told.value)
        monkeypatch.setenv("http_proxy", f"{kind}://{LOGIN}@127.0.0.1:{proxy.port}")
        tiny.ensure("http://mirror.test/conda-forge")
    assert tiny.installed


def test_the_first_run_names_a_mirror_that_fails_but_not_its_password(mirror, unstarted):
    address = f"127.0.0.1:{mirror.port}/nothing"
    unstarted.env["BRAIN_CACHE"] = str(unstarted.folder / "cache")
    agent = unstarted.agent("p", BRAIN_CONDA_MIRROR=f"http://me:hunter2@{address}")
    with pytest.raises(ToolError, match=f"the mirror http://{address}.*conda_mirror") as told:
        agent.call("list")
    assert "hunter2" not in str(told.value)


def test_what_an_earlier_attempt_half_unpacked_is_removed(mirror, tiny, tmp_path):
    (left := tmp_path / "packages/.tiny-1-0aB3xYz").mkdir(parents=True)
    tiny.ensure(f"file://{mirror.root}")
    assert tiny.installed and not left.exists()


def test_a_download_that_cannot_fit_is_not_begun(mirror, tmp_path):
    with pytest.raises(DiskFull, match=f"disk that holds {tmp_path} is full"):
        Packages("all", tmp_path / "all", ["tiny"], 10**18, "").ensure(f"file://{mirror.root}")


def test_a_model_is_asked_for_through_the_proxy(mirror, unstarted, monkeypatch):
    """The mirror stands in for a hub that has no such model."""
    unstarted.env["BRAIN_CACHE"] = str(unstarted.folder / "cache")
    settings = unstarted.settings
    monkeypatch.setenv("HF_ENDPOINT", "http://hub.test")
    monkeypatch.setenv("HF_HOME", str(unstarted.folder / "hub"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setenv("HTTPS_PROXY", "socks4://[")
    with proxy_to(mirror.port) as proxy:
        monkeypatch.setenv("http_proxy", f"socks://{LOGIN}@127.0.0.1:{proxy.port}")
        with pytest.raises(Misconfigured, match=f"proxy 127.0.0.1:{proxy.port}"):
            Recipe.of(settings.model, "embed", settings).prepare()
    assert "hub.test" in proxy.asked[0]
