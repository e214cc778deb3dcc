"""A team's gateway, reached over HTTP."""

import asyncio

import httpx2

from brain.schemas.catalogue import AnyTool
from brain.schemas.errors import BrainError, Misconfigured, Unavailable
from brain.schemas.fields import Json, Request
from brain.schemas.tool import Caller
from brain.settings import proxies
from brain.settings.model import Settings

_CONNECT_S = 5


class Remote:
    def __init__(self, url: str, settings: Settings) -> None:
        self._timeout_s = settings.call_timeout_s
        self._url, self._route = url, ""
        self._headers = {"Authorization": f"Bearer {settings.token}"} if settings.token else {}
        self._http: httpx2.AsyncClient | None = None

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    def _open(self) -> httpx2.AsyncClient:
        """At the first call, so that a proxy which cannot be used fails calls and nothing else."""
        proxy = proxies.for_address(self._url)
        # Given a transport, httpx2 does not read the proxy variables itself.
        try:
            transport = httpx2.AsyncHTTPTransport(proxy=proxy.url if proxy else None)
        except (ImportError, httpx2.InvalidURL) as error:
            raise Misconfigured(f"Cannot use {proxy}: {error}") from None
        self._route = proxies.route(self._url)
        return httpx2.AsyncClient(base_url=self._url, headers=self._headers, transport=transport)

    async def call(self, tool: AnyTool, request: Request, caller: Caller) -> Json:
        arguments = request.model_dump(mode="json", exclude_unset=True)
        body = {"tool": tool.name, "arguments": arguments, "caller": caller.to_json()}
        # The gateway's own deadline comes first, and it can say what is wrong.
        patience_s = max(self._timeout_s, request.patience_s) + 5
        timeout = httpx2.Timeout(patience_s, connect=_CONNECT_S)
        self._http = self._http or self._open()
        where = f"The gateway at {self._http.base_url.netloc.decode()}{self._route}"
        try:
            # httpx2 sets no deadline on a SOCKS proxy's greeting.
            async with asyncio.timeout(patience_s + _CONNECT_S):
                response = await self._http.post("/api/call", json=body, timeout=timeout)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause = str(error) or "timed out"
            raise Unavailable(
                f"{where} cannot be reached ({cause}). Nothing was changed."
            ) from error
        except (httpx2.HTTPError, TimeoutError) as error:
            cause = type(error).__name__
            raise Unavailable(f"{where} did not answer ({cause}). {tool.if_unanswered}") from error
        except Exception as error:
            if not self._route:
                raise
            # httpx2 passes on the SOCKS library's own errors, as when the proxy is of another kind.
            raise Unavailable(f"{where} cannot be reached ({type(error).__name__}).") from error
        reply = _json_in(response)
        if response.is_success and reply:
            return reply
        if reply.keys() >= {"code", "error"}:
            raise BrainError.from_json(reply)
        if response.is_server_error:
            raise Unavailable(f"{where} gave HTTP {response.status_code}. {tool.if_unanswered}")
        suspects = "BRAIN_URL, the proxy's login and NO_PROXY" if self._route else "BRAIN_URL"
        raise Misconfigured(f"{where} gave HTTP {response.status_code}. Check {suspects}.")


def _json_in(response: httpx2.Response) -> Json:
    """A proxy may answer in the gateway's place, with anything."""
    try:
        reply = response.json()
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}
