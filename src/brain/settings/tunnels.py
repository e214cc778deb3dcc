"""SOCKS for those that cannot speak it: hooks, with only the standard library, and py-rattler."""

import base64
import os
import select
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from brain.settings import proxies
from brain.settings.proxies import Proxy

_GREETING_S = 20


def ask_socks(line: socket.socket, proxy: Proxy, host: str, port: int) -> None:
    """RFC 1928, with the login of RFC 1929."""

    def counted(text: str) -> bytes:
        return bytes([len(text.encode())]) + text.encode()

    def take(count: int) -> bytes:
        taken = b""
        while len(taken) < count:
            if not (more := line.recv(count - len(taken))):
                raise ConnectionError("the proxy hung up")
            taken += more
        return taken

    line.sendall(b"\5\2\0\2" if proxy.user else b"\5\1\0")
    if (method := take(2)) == b"\5\2":
        line.sendall(b"\1" + counted(proxy.user) + counted(proxy.password))
        if take(2)[1]:
            raise ConnectionError("the proxy refused the login")
    elif method != b"\5\0":
        raise ConnectionError("the proxy wants a login, or does not speak SOCKS 5")
    line.sendall(b"\5\1\0\3" + counted(host) + port.to_bytes(2))
    _, refusal, _, kind = take(4)
    if refusal:
        raise ConnectionError(f"the proxy refused with SOCKS code {refusal}")
    take(({1: 4, 4: 16}.get(kind) or take(1)[0]) + 2)  # Its own address and port.


def relay(one: socket.socket, other: socket.socket) -> None:
    """Copies both ways until either ends, and closes both."""
    with one, other, suppress(OSError):
        while True:
            for source in select.select([one, other], [], [])[0]:
                if not (chunk := source.recv(65536)):  # More than a TLS record, so none is left.
                    return
                (other if source is one else one).sendall(chunk)


@contextmanager
def without_socks(environment: dict[str, str]) -> Iterator[dict[str, str]]:
    """A `proxies.environment` in which an HTTP proxy on loopback stands in for each SOCKS one."""
    with ExitStack() as bridges:
        yield environment | {
            name: bridges.enter_context(_bridge(proxies.parse(name, environment[name])))
            for name in ("http_proxy", "https_proxy")
            if environment.get(name, "").startswith("socks")
        }


@contextmanager
def _bridge(proxy: Proxy) -> Iterator[str]:
    import socketserver

    login = f"brain:{os.urandom(16).hex()}"  # The machine's other users can reach the port.

    class Visit(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError, ValueError):
                _carry(self.request, proxy, base64.b64encode(login.encode()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Visit) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{login}@127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _carry(client: socket.socket, proxy: Proxy, login: bytes) -> None:
    """One CONNECT, or one request without a body."""
    with client.makefile("rb") as request:
        method, target, version = request.readline().decode().split()
        headers = list(iter(lambda: request.readline(65536).strip(), b""))
    if not any(header.endswith(login) for header in headers):
        return
    address = urlsplit(f"//{target}" if method == "CONNECT" else target)
    with socket.create_connection((proxy.host, proxy.port), _GREETING_S) as onward:
        ask_socks(onward, proxy, address.hostname or "", address.port or 80)
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            first = f"{method} {address._replace(scheme='', netloc='').geturl()} {version}".encode()
            kept = (header for header in headers if not header.endswith(login))
            onward.sendall(b"\r\n".join([first, *kept, b"Connection: close", b"", b""]))
        relay(client, onward)
