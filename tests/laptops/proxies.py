"""A proxy on loopback that speaks HTTP and SOCKS 5, and takes every request to one local port."""

import base64
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

LOGIN = "ann:p%40ss%2Fword"
_PLAIN = b"ann:p@ss/word"


class _Visit(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            if self.server.tls:
                self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            with self.request:
                first = self.request.recv(65536)
                onward = self._socks(first) if first[:1] == b"\5" else self._http(first)
                if onward is not None:
                    self._relay(onward)

    def _socks(self, greeting):
        line = self.request
        if 2 not in greeting[2:]:
            return line.sendall(b"\5\xff")
        line.sendall(b"\5\2")
        if line.recv(600) != b"\1\3ann\x09p@ss/word":
            return line.sendall(b"\1\1")
        line.sendall(b"\1\0")
        self.server.asked.append(f"SOCKS {line.recv(300)[5:-2].decode()}")
        line.sendall(b"\5\0\0\1" + bytes(6))
        return b""

    def _http(self, request):
        method, target, rest = request.split(b" ", 2)
        self.server.asked.append(f"{method.decode()} {target.decode()}")
        if b"Basic " + base64.b64encode(_PLAIN) not in rest:
            return self.request.sendall(b"HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n")
        if method == b"CONNECT":
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return b""
        rest = rest.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
        return b" ".join([method, b"/" + target.split(b"/", 3)[3], rest])

    def _relay(self, first):
        with socket.create_connection(("127.0.0.1", self.server.onward_port)) as onward:
            onward.sendall(first)
            while True:
                for source in select.select([self.request, onward], [], [])[0]:
                    if not (chunk := source.recv(65536)):
                        return
                    (onward if source is self.request else self.request).sendall(chunk)


@contextmanager
def serving(server):
    server.daemon_threads, server.port = True, server.server_address[1]
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def proxy_to(port, tls=None):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Visit)
    server.onward_port, server.tls, server.asked = port, tls, []
    return serving(server)
