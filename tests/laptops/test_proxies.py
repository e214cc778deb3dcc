import asyncio
import gc
import json
import ssl
import subprocess

import httpx2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from brain.gateway.remote import Remote
from brain.hooks.posting import post
from brain.schemas.catalogue import TOOLS
from brain.schemas.errors import BrainError, Misconfigured
from brain.schemas.tool import Caller
from brain.settings import proxies
from tests.harness import free_port
from tests.laptops.proxies import LOGIN, proxy_to

EVERY = {"ALL_PROXY": "socks5://all:1", "HTTP_PROXY": "plain:2", "https_proxy": "https://safe"}
CALLER = Caller(project="p", agent="a", session="s", source="cli")


@pytest.mark.parametrize(
    ("url", "variables", "expected"),
    [
        ("http://team.test", EVERY, "http://plain:2"),
        ("https://team.test", EVERY, "https://safe:443"),
        ("https://team.test", {"All_Proxy": " SOCKS://[::1]/ "}, "socks5h://[::1]:1080"),
        ("https://team.test", {"HTTP_PROXY": "::"}, None),
        ("http://team.test", {"HTTP_PROXY": "a:1", "http_proxy": "b:1"}, "http://b:1"),
        ("http://team.test", {"HTTP_PROXY": "a:1", "http_proxy": ""}, None),
        ("http://team.test", {"http_proxy": "me:p@s/s#@a:1"}, "http://me:p%40s%2Fs%23@a:1"),
        *(
            (f"http://{host}:7", {"ALL_PROXY": "::"}, None)
            for host in ("localhost", "LOCALHOST.", "a.localhost", "127.0.9.1", "[::1]", "0.0.0.0")
        ),
        *(
            ("http://a.team.test:7", EVERY | {"NO_PROXY": f"[, x;{entry}"}, None)
            for entry in ("*", "team.test", ".TEAM.test", "*.team.test", "a.team.test:7")
        ),
        *(
            ("http://a.team.test:7", EVERY | {"NO_PROXY": entry}, "http://plain:2")
            for entry in ("eam.test", "team.test:8", "10.0.0.0/8", ".", "a:b")
        ),
        ("http://10.1.2.3", EVERY | {"no_proxy": "::1,10.0.0.0/8"}, None),
        ("http://[fd00::1]:7", EVERY | {"no_proxy": "fd00::/8"}, None),
        ("file:///mirror", EVERY, None),
    ],
)
def test_which_proxy_applies(url, variables, expected):
    proxy = proxies.for_address(url, variables)
    assert (proxy and proxy.url) == expected


_PIECES = ["http", "socks4", "socks5", "://", ":", "@", "[", "]", "/", "%", " ", "é", "\udcff", "."]
_GARBLED = st.lists(st.sampled_from([*_PIECES, "host", "80", "99999", "*", ","])).map("".join)


@given(_GARBLED, _GARBLED, _GARBLED)
@example("http://", "host:80", "::1,[,*.é")
@example("socks4://", "host", "")
def test_any_variable_gives_a_proxy_or_a_fault_and_never_shows_its_password(before, after, exempt):
    variables = {"HTTPS_PROXY": f"{before}me:hunter2@{after}", "NO_PROXY": exempt}
    variables |= {"HTTP_PROXY": after}
    try:
        told = proxies.route("https://team.test", variables)
        restated = proxies.environment("https://team.test", variables)
    except Misconfigured as error:
        told, restated = str(error), proxies.environment("https://localhost", variables)
    assert "hunter2" not in told and (not told or "HTTPS_PROXY" in told)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in restated.items():
            patch.setenv(name, value)
        httpx2.Client(verify=False).close()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=team"]
    command += ["-addext", "subjectAltName=DNS:team.test,IP:127.0.0.1"]
    key = path.with_suffix(".key")
    subprocess.run([*command, "-keyout", key, "-out", path], check=True, capture_output=True)
    path.write_text(path.read_text() + key.read_text())
    return path


@pytest.fixture(scope="module")
def ports(stack, certificate):
    named = {"BRAIN_ALLOWED_HOSTS": "team.test"}
    tls = ("--tls-cert", certificate, "--tls-key", certificate)
    urls = {"http": stack.serve(**named), "https": stack.serve(*tls, **named)}
    yield {scheme: int(url.rpartition(":")[2]) for scheme, url in urls.items()}
    stack.stop_servers()


async def by_client(url, brain):
    remote = Remote(url, brain.settings)
    try:
        return await remote.call(TOOLS["lock_list"], TOOLS["lock_list"].parse({}), CALLER)
    finally:
        await remote.close()


async def by_hook(url, _):
    body = {"tool": "lock_list", "arguments": {}, "caller": CALLER.to_json()}
    return json.loads(post(f"{url}/api/call", json.dumps(body).encode(), {})())


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # httpx2's, when a SOCKS proxy refuses.
@pytest.mark.parametrize("call", [by_client, by_hook])
@pytest.mark.parametrize("kind", ["http", "https", "socks5"])
@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_remote_gateway_is_reached_through_the_proxy_and_a_failure_names_it(
    brain, ports, certificate, monkeypatch, call, kind, scheme
):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with proxy_to(ports[scheme], tls if kind == "https" else None) as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", f"{kind}://{LOGIN}@127.0.0.1:{proxy.port}")
        assert (await call(f"{scheme}://team.test", brain))["locks"] == []
        assert "team.test" in proxy.asked[0]
        for port in (proxy.port, free_port()):
            monkeypatch.setenv(f"{scheme}_proxy", f"{kind}://ann:hunter2@127.0.0.1:{port}")
            with pytest.raises(BrainError, match=f"proxy 127.0.0.1:{port} .from {scheme}_") as told:
                await call(f"{scheme}://team.test", brain)
            assert "hunter2" not in str(told.value)
    if (call, kind) == (by_client, "socks5"):
        del told
        await asyncio.sleep(0)
        gc.collect()


def test_a_gateway_on_loopback_is_reached_directly(brain, ports, project):
    env = {"BRAIN_URL": f"http://localhost:{ports['http']}", "BRAIN_PROJECT": project}
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(brain.folder)}
    with proxy_to(free_port()) as proxy:
        env |= {"HTTP_PROXY": f"127.0.0.1:{proxy.port}", "ALL_PROXY": "socks4://["}
        brain.run("remember", "Deploys go out on Tuesdays.", **env)
        assert "Tuesdays" in brain.run("hook", "claude-code", stdin=json.dumps(event), **env).stdout
        assert proxy.asked == []
