"""What every request must pass, and what every answer carries."""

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
