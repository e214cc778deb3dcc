"""Which proxy, if any, lies on the way to an address. Hooks use it too, so it imports little.

Libraries each read the variables in their own way, and some fail on one that they would not even
use. So they are never left to it: they get this module's answer, or its `environment`.
"""

import ipaddress
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from brain.schemas.errors import Misconfigured

_PORTS = {"http": 80, "https": 443, "socks5h": 1080}
_SOCKS = ("socks", "socks5", "socks5h")
"""All are taken as SOCKS 5 with names looked up by the proxy, as httpx2 takes them."""
_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SYSTEM = "the system's network settings"


class Proxy(NamedTuple):
    source: str
    """The variable that names it."""
    scheme: str
    host: str
    port: int
    user: str = ""
    password: str = ""

    @property
    def url(self) -> str:
        """With the password, so not for messages."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@"
        return f"{self.scheme}://{login if self.user or self.password else ''}{self._address}"

    @property
    def _address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __repr__(self) -> str:
        kind = "SOCKS proxy" if self.scheme == "socks5h" else "proxy"
        return f"the {kind} {self._address} (from {self.source})"


def for_address(url: str, environ: Mapping[str, str] = os.environ) -> Proxy | None:
    """None to connect directly. Raises Misconfigured if the proxy that applies cannot be used."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").rstrip("."), parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        return None  # Connecting will say what is wrong with it.
    if parts.scheme not in ("http", "https") or _is_loopback(host):
        return None
    given = _given(parts.scheme, environ)
    if not given or any(_exempts(entry, host, port) for entry in _exemptions(environ)):
        return None
    if given[0] == _SYSTEM:
        from urllib.request import proxy_bypass

        if proxy_bypass(host):
            return None
    return parse(*given)


def route(url: str, environ: Mapping[str, str] = os.environ) -> str:
    """For a failure's message: " through the proxy …", or nothing."""
    proxy = for_address(url, environ)
    return f" through {proxy}" if proxy else ""


def environment(url: str, environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """`environ` for a process that downloads from `url`, and from wherever that redirects to.

    The proxies are restated in the one form that all libraries read alike. Raises as `for_address`.
    """
    restated = {name: value for name, value in environ.items() if name.lower() not in _VARIABLES}
    direct = [*_LOOPBACK, *_exemptions(environ)]
    if not for_address(url, environ):
        with suppress(ValueError):
            direct.append(urlsplit(url).hostname or "")
    for scheme in () if "*" in direct else ("http", "https"):
        with suppress(Misconfigured):  # It is not the one for `url`.
            if given := _given(scheme, environ):
                restated[f"{scheme}_proxy"] = parse(*given).url
    plain = (entry for entry in direct if re.fullmatch(r"[a-z0-9_.:/-]+", entry))
    return restated | {"no_proxy": ",".join(plain)}


def _variable(name: str, environ: Mapping[str, str]) -> tuple[str, str] | None:
    """Its name as spelt, and its value. Lower case comes first, and counts even when empty."""
    spelt = max((key for key in environ if key.lower() == name), default=None)
    return (spelt, environ[spelt].strip()) if spelt and environ[spelt].strip() else None


def _given(scheme: str, environ: Mapping[str, str]) -> tuple[str, str] | None:
    if sys.platform == "darwin" and not any(key.lower() in _VARIABLES for key in environ):
        from urllib.request import getproxies

        return (_SYSTEM, found) if (found := getproxies().get(scheme)) else None
    return _variable(f"{scheme}_proxy", environ) or _variable("all_proxy", environ)


def parse(source: str, value: str) -> Proxy:
    """No message quotes the value: in a malformed one, any part may be the password."""
    found = re.fullmatch(
        r"(?:(?P<scheme>[a-z][a-z0-9]{0,9})://)?(?:(?P<login>.*)@)?"
        r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<host>(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63})\.?)"
        r"(?::(?P<port>[0-9]{1,5}))?/?",
        value,
        re.IGNORECASE | re.ASCII,
    )
    advice = "Correct it, unset it, or list the host in NO_PROXY."
    if (
        not found
        or not value.isprintable()
        or not 0 < int(found["port"] or 1) < 65536
        or (found["v6"] and not _as_ip(found["v6"]))
    ):
        raise Misconfigured(
            f"The proxy in {source} is not an address such as http://proxy.example:3128. {advice}"
        )
    scheme = (found["scheme"] or "http").lower()
    scheme = "socks5h" if scheme in _SOCKS else scheme
    if scheme not in _PORTS:
        raise Misconfigured(
            f"The proxy in {source} is of the kind {scheme}, and brain can use only http, https "
            f"and socks5. {advice}"
        )
    user, _, password = (found["login"] or "").partition(":")
    host, port = found["v6"] or found["host"], int(found["port"] or _PORTS[scheme])
    return Proxy(source, scheme, host, port, unquote(user), unquote(password))


def _exemptions(environ: Mapping[str, str]) -> list[str]:
    given = _variable("no_proxy", environ)
    return re.findall(r"[^\s,;]+", given[1].lower()) if given else []


def _exempts(entry: str, host: str, port: int | None) -> bool:
    """An entry is `*`, a network, or an address or domain with perhaps a scheme and a port."""
    with suppress(ValueError):
        network, address = ipaddress.ip_network(entry, strict=False), _as_ip(host)
        return address is not None and address in network
    with suppress(ValueError):
        parts = urlsplit(entry if "://" in entry else f"//{entry}")
        name = (parts.hostname or "").lstrip("*").strip(".")
        matches = bool(name) and (host == name or host.endswith(f".{name}"))
        return entry == "*" or (matches and parts.port in (None, port))
    return False


def _is_loopback(host: str) -> bool:
    if address := _as_ip(host):
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified  # `brain serve` may print 0.0.0.0.
    return host == "localhost" or bool(re.fullmatch(r".+\.localhost|127(\.[0-9]+){1,2}", host))


def _as_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None
