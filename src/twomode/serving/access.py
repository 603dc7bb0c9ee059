"""Middleware that requires a bearer token."""

from dataclasses import dataclass
from hmac import compare_digest

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Probes and browsers send no token, and these paths reveal nothing about the model.
PUBLIC_PATHS = frozenset({"/", "/health", "/ready", "/openapi.json"})


@dataclass(repr=False)
class BearerTokenMiddleware:
    """Answers 401, before the body is read, unless a request has the token or a public path."""

    app: ASGIApp
    token: bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in PUBLIC_PATHS or self._has_token(scope):
            await self.app(scope, receive, send)
            return
        content = {"detail": "Send the server's token in the header 'Authorization: Bearer TOKEN'."}
        await JSONResponse(content, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _has_token(self, scope: Scope) -> bool:
        scheme, _, credentials = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        return scheme.lower() == b"bearer" and compare_digest(credentials.strip(), self.token)
