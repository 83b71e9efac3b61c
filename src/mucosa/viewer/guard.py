"""Who may talk to the server: its own page, and programs on this machine or with the token."""

import ipaddress
import secrets
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from mucosa.core.errors import MucosaError

MIN_TOKEN_LENGTH = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # Pictures of patients stay out of the browser's cache.
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str, token: str | None) -> str | None:
    """The token to ask for: the user's own, or a fresh one wherever other machines can connect."""
    if token is None:
        return None if is_loopback(host) else secrets.token_urlsafe(24)
    if len(token) < MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()) or " " in token:
        raise MucosaError(f"A token needs {MIN_TOKEN_LENGTH} or more ASCII characters, without spaces.")
    return token


class Guard:
    """ASGI middleware, in front of every request and WebSocket."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer: ASGIApp | None = None if scope["type"] == "lifespan" else self._stop(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            answer = WebSocketClose(1008)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _stop(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that goes no further."""
        if _comes_from_another_page(request):
            return _refusal(403, "Requests from other web pages are refused.")
        if self._token is None:
            # Another site can point its own name at 127.0.0.1, and would then count as our origin.
            is_ours = is_loopback(_host_name(request.headers))
            return None if is_ours else _refusal(403, "Open this page as localhost or 127.0.0.1.")
        cookie = f"mucosa-{request.scope['server'][1]}"  # Browsers share cookies between ports.
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.cookies.get(cookie, "")):
            return None
        return _refusal(401, "This server needs its token. Open the address that `mucosa serve` printed.")

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), str(self._token).encode())


def _host_name(headers: Mapping[str, str]) -> str:
    host = headers.get("host", "")
    name, _, port = host.rpartition(":")
    return (name if port.isdecimal() else host).removeprefix("[").removesuffix("]")


def _comes_from_another_page(request: HTTPConnection) -> bool:
    headers = request.headers
    host = headers.get("host")
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        return True
    # Images, scripts and frames are requested without an Origin. A plain link to the page is harmless.
    is_link = request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not is_link


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)
