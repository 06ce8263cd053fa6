"""Refusing requests from other sites, and slowing down whoever guesses passwords."""

import threading
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# The pages have no script, and load nothing from elsewhere. Their style is inline, to save a round trip.
_POLICY = (
    "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_FREE_GUESSES = 5
_FIRST_WAIT_S, _LONGEST_WAIT_S = 5.0, 900.0
_MOST_REMEMBERED = 100_000


class SameOriginOnly:
    """Another site may link to a page, as webmail does with a message. It may ask for nothing else."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = PlainTextResponse("The console takes no requests from other sites.", 403)
        return await (self._app if _is_allowed(scope) else refusal)(scope, receive, send_with_headers)


def _is_allowed(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    if scope["method"] in ("GET", "HEAD") and headers.get("sec-fetch-dest") == "document":
        return True
    own = f"{scope['scheme']}://{headers.get('host')}"
    from_here = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    return from_here and headers.get("origin", own) == own


class LoginThrottle:
    """After five tries at one name from one address, each doubles the wait for the next.

    The address is part of the key so that a stranger cannot lock out the person on call.
    """

    def __init__(self) -> None:
        self._tries: dict[tuple[str, str], tuple[int, float]] = {}
        self._lock = threading.Lock()

    def wait_s(self, name: str, address: str) -> float:
        """How long until a try is allowed. If it is now, the try is counted before its outcome is known."""
        with self._lock:
            count, allowed_s = self._tries.get((name, address), (0, 0.0))
            now_s = time.monotonic()
            if now_s < allowed_s:
                return allowed_s - now_s
            doublings = min(count + 1 - _FREE_GUESSES, 20)
            wait_s = min(_FIRST_WAIT_S * 2**doublings, _LONGEST_WAIT_S) if doublings >= 0 else 0
            self._tries[name, address] = count + 1, now_s + wait_s
            if len(self._tries) > _MOST_REMEMBERED:
                del self._tries[next(iter(self._tries))]
            return 0.0

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            self._tries.pop((name, address), None)
